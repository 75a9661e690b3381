import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Calls a tool's main method once for each input line: an output stem, then arguments, split by tabs. */
public class DumpEach {
    public static void main(String[] args) throws Exception {
        // Scala keeps the first System.out that it sees, so the streams stay and their buffers are reset.
        PrintStream console = System.err;
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        System.setOut(new PrintStream(out, true, "UTF-8"));
        System.setErr(new PrintStream(err, true, "UTF-8"));
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> error.printStackTrace(console));

        Method tool = Class.forName(args[0]).getMethod("main", String[].class);
        BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = jobs.readLine()) != null; ) {
            String[] fields = line.split("\t");
            try {
                tool.invoke(null, (Object) Arrays.copyOfRange(fields, 1, fields.length));
            } catch (InvocationTargetException thrown) {
                System.err.println(thrown.getCause());
            }
            Files.createDirectories(Path.of(fields[0]).getParent());
            Files.write(Path.of(fields[0] + ".txt"), out.toByteArray());
            if (err.size() > 0) {
                Files.write(Path.of(fields[0] + ".stderr.txt"), err.toByteArray());
            }
            out.reset();
            err.reset();
        }
    }
}
