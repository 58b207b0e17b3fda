<!-- The jars of a Flume agent with a file channel. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>datax-ts</groupId>
  <artifactId>flume-jars</artifactId>
  <version>1</version>
  <properties>
    <flume>1.11.0</flume>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.flume</groupId>
      <artifactId>flume-ng-node</artifactId>
      <version>${flume}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.flume.flume-ng-channels</groupId>
      <artifactId>flume-file-channel</artifactId>
      <version>${flume}</version>
    </dependency>
  </dependencies>
</project>
