import { DataxError } from 'datax-ts/plugin';

export const OFFSET_OUT_OF_RANGE = 1;
export const UNKNOWN_TOPIC = 3;
export const LEADER_NOT_AVAILABLE = 5;
export const NOT_LEADER = 6;
export const TOPIC_NOT_AUTHORIZED = 29;
export const TOPIC_EXISTS = 36;
export const LAST_TRANSACTION_OPEN = 51;
export const NOT_ATTEMPTED = 55;

/** The coordinator of transactions is starting, moving, or still ending the last transaction. */
export const COORDINATOR_BUSY = [14, 15, 16, LAST_TRANSACTION_OPEN];
/** The producer is no longer the one that the broker knows, so its transaction can only be aborted. */
export const PRODUCER_LOST = [45, 47, 48, 49, 59, 90, 120];

const TRANSIENT = new Map([
  [-1, 'the broker has met an unexpected error'],
  [2, 'a message was damaged on its way'],
  [UNKNOWN_TOPIC, 'the broker does not have the partition'],
  [LEADER_NOT_AVAILABLE, 'the partition has no leader'],
  [NOT_LEADER, 'the partition has another leader now'],
  [7, 'the request has timed out'],
  [8, 'the broker is not available'],
  [9, 'the replica is not available'],
  [13, 'the broker has lost a connection'],
  [14, 'the coordinator of transactions is starting'],
  [
    15,
    'transactions have no coordinator. A small cluster needs a lower transaction.state.log.replication.factor',
  ],
  [16, 'transactions have another coordinator now'],
  [19, 'too few replicas are in sync'],
  [20, 'too few replicas are in sync'],
  [41, 'the cluster has another controller now'],
  [LAST_TRANSACTION_OPEN, 'the last transaction has not ended yet'],
  [56, "the broker's disk has failed"],
  [74, 'the partition has a new leader'],
  [75, 'the broker does not know the leader yet'],
  [78, 'the new leader does not know its offsets yet'],
  [89, 'the quota is exceeded'],
  ...PRODUCER_LOST.map((code): [number, string] => [
    code,
    'the broker has shut this producer out, for another copy of the job or after transaction.timeout.ms',
  ]),
]);

const FINAL = new Map([
  [OFFSET_OUT_OF_RANGE, 'the offset is not in the partition'],
  [10, 'a batch is larger than the topic takes. Set max.request.size in properties to its max.message.bytes'],
  [17, "the topic's name is not valid"],
  [18, "a batch is larger than the topic's segment.bytes. Set a lower max.request.size in properties"],
  [TOPIC_NOT_AUTHORIZED, 'the account has no right to do that with the topic'],
  [31, 'the account has no right to do that in the cluster'],
  [32, "this machine's clock is too far from the broker's"],
  [50, "transaction.timeout.ms is above the broker's transaction.max.timeout.ms"],
  [
    53,
    'the account may not use that transactional id. Set transactional.id in properties to a prefix that it may use',
  ],
  [87, 'the broker has refused a message'],
]);

const codes = new WeakMap<object, number>();

/** The error for one of Kafka's codes. `subject` says what was asked, and `detail` is the broker's own text. */
export function brokerError(code: number, subject: string, detail = ''): DataxError {
  const meaning = TRANSIENT.get(code) ?? FINAL.get(code) ?? 'the broker has refused';
  const message = `${subject}: ${meaning} (Kafka error ${code}${detail && `: ${detail}`})`;
  const error = new DataxError('IO', message, { transient: TRANSIENT.has(code) });
  codes.set(error, code);
  return error;
}

export function assertSuccess(
  { error, message }: { error: number; message?: string },
  subject: string,
): void {
  if (error !== 0) throw brokerError(error, subject, message);
}

/** Whether the broker has answered with one of these codes. */
export function hasCode(error: unknown, ...wanted: number[]): boolean {
  return error instanceof DataxError && wanted.includes(codes.get(error) ?? 0);
}
