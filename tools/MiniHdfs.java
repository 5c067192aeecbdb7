// Serves HDFS for tools/hdfs.py. Arguments: FOLDER DATANODES NAME=VALUE...

import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.security.UserGroupInformation;

void main(String[] arguments) throws IOException {
    var settings = new HdfsConfiguration();
    for (var setting : Arrays.copyOfRange(arguments, 2, arguments.length)) {
        var pair = setting.split("=", 2);
        settings.set(pair[0], pair[1]);
    }
    UserGroupInformation.setConfiguration(settings);  // or it reads only the defaults
    var cluster = new MiniDFSCluster.Builder(settings, new File(arguments[0]))
        .numDataNodes(Integer.parseInt(arguments[1]))
        // Left alone, the minicluster never syncs its edit log, keeps it twice, and gives each
        // datanode two volumes. A real HDFS on one disk does none of these.
        .skipFsyncForTesting(false)
        .enableManagedDfsDirsRedundancy(false)
        .storagesPerDatanode(1)
        .build();
    IO.println("HDFS is serving on port " + cluster.getNameNode().getHttpAddress().getPort() + ".");
}
