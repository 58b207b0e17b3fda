// Why a name finds no plugin.

import { closest } from '../spelling.js';

const SIDE_ENDING = /(?<=.)[_-]?(reader|writer)$/i;
// What DataX and Addax have plugins for. Many are only a letter or two from a system that is built in.
const DATAX_SYSTEMS = `access adbmysql adbpg ads cassandra databend datahub db2 dbf dbffile drds
  gaussdb gdb greenplum hana hbase094x hbase11x hbase11xsql hbase20x hbase20xsql hive hologresjdbc
  iceberg influxdb influxdb2 informix iotdb kingbasees kudu loghub milvus mongodb neo4j obhbase
  oceanbasev10 ocs odps opentsdb oracle oscar oss ots otsstream paimon redis selectdb sqlserver sybase tdengine
  tsdb`.split(/\s+/);
const OTHER_SYSTEMS = ['mssql', 'nosql', 'tdsql', 'xmlfile'];

const systemOf = (name: string): string => name.replace(SIDE_ENDING, '');

/** One sentence. `names` are those of the plugins of that kind, and `packageName` is what would add this one. */
export function whyMissing(name: string, names: string[], packageName: string): string {
  const system = systemOf(name).toLowerCase();
  const isThere = names.some((one) => systemOf(one) === system);
  if (!isThere && DATAX_SYSTEMS.includes(system) && SIDE_ENDING.test(name))
    return `That plugin of DataX or Addax is not supported, and no package ${packageName} is installed.`;
  const meant = OTHER_SYSTEMS.includes(system) ? undefined : meantPlugin(name, names);
  return meant
    ? `Did you mean "${meant}"?`
    : `That plugin is missing: it is not built in, and no package ${packageName} is installed.`;
}

/** Names that share an ending are alike whatever their systems are, so only the systems are compared. */
function meantPlugin(name: string, names: string[]): string | undefined {
  const system = closest(systemOf(name), names.map(systemOf));
  const bySystem = names.find((one) => systemOf(one) === system);
  return bySystem ?? (SIDE_ENDING.test(name) ? undefined : closest(name, names));
}
