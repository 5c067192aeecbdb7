// Runs many FsShell commands in one JVM for tools/hdfs.py. Each line of input is a command,
// with NUL between its arguments. Each line of output is a command's status, then its stdout
// and stderr in Base64.

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.util.ToolRunner;

void main() throws Exception {
    var results = System.out;
    var base64 = Base64.getEncoder();
    for (var line : new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\n")) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
        System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
        var shell = new FsShell(new Configuration());
        var status = ToolRunner.run(shell, line.split("\0"));
        shell.close();
        FileSystem.closeAll();  // or the next command would inherit this one's -D settings
        results.printf(
            "%d %s %s%n",
            status,
            base64.encodeToString(out.toByteArray()),
            base64.encodeToString(err.toByteArray()));
    }
}
