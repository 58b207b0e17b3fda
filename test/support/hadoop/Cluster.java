import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.net.InetSocketAddress;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.http.server.HttpFSServerWebServer;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Two NameNodes, a DataNode and HttpFS, set up by the files on the class path. Tests steer it over HTTP. */
public class Cluster {
  static final NameNode[] nameNodes = new NameNode[2];
  static FileSystem files;
  static FSDataOutputStream openFile;

  public static void main(String[] args) throws Exception {
    // Hadoop's threads would keep a cluster alive that has failed to start.
    Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    DefaultMetricsSystem.setMiniClusterMode(true);
    NameNode.format(configurationOf(0));
    FileUtils.copyDirectory(new File("name0"), new File("name1"));
    for (int index = 0; index < 2; index++) nameNodes[index] = new NameNode(configurationOf(index));
    activate(0);
    DataNode.createDataNode(new String[0], new HdfsConfiguration());
    for (NameNode nameNode : nameNodes)
      while (nameNode.getNamesystem().getCapacityRemaining() == 0) Thread.sleep(20);
    files = FileSystem.get(new HdfsConfiguration());
    files.setPermission(new Path("/"), new FsPermission((short) 0777));

    HttpServer control = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
    control.createContext("/", exchange -> {
      int status = 204;
      try {
        String argument = exchange.getRequestURI().getQuery();
        obey(exchange.getRequestURI().getPath(), argument, exchange.getRequestBody().readAllBytes());
      } catch (Exception error) {
        error.printStackTrace();
        status = 500;
      }
      exchange.sendResponseHeaders(status, -1);
      exchange.close();
    });
    control.start();
    System.out.println("HDFS is up");
    HttpFSServerWebServer.main(new String[0]);
  }

  static void obey(String command, String argument, byte[] body) throws Exception {
    switch (command) {
      case "/activate" -> activate(Integer.parseInt(argument));
      case "/open" -> {
        openFile = files.create(new Path(argument));
        openFile.write(body);
        openFile.hflush();
      }
      case "/close" -> {
        openFile.write(body);
        openFile.close();
      }
      default -> throw new IllegalArgumentException(command);
    }
  }

  /** With -1, none is active. */
  static void activate(int chosen) throws Exception {
    var request = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
    for (int index = 0; index < 2; index++)
      if (index != chosen) nameNodes[index].getRpcServer().transitionToStandby(request);
    if (chosen >= 0) nameNodes[chosen].getRpcServer().transitionToActive(request);
  }

  static Configuration configurationOf(int index) {
    Configuration configuration = new HdfsConfiguration();
    configuration.set("dfs.ha.namenode.id", "nn" + index);
    configuration.set("dfs.namenode.name.dir", new File("name" + index).toURI().toString());
    return configuration;
  }
}
