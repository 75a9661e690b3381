import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Collections;

/** Answers each line of JSON on stdin with one on stdout, until stdin ends. */
final class Requests {
    interface Handler {
        Object handle(String action, JsonNode request) throws Exception;
    }

    static void serve(Handler handler) throws Exception {
        var json = new ObjectMapper();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            JsonNode request = json.readTree(line);
            Object reply;
            try {
                reply = Collections.singletonMap("result", handler.handle(request.get("action").asText(), request));
            } catch (Exception failure) {
                var trace = new StringWriter();
                failure.printStackTrace(new PrintWriter(trace));
                reply = Collections.singletonMap("error", trace.toString());
            }
            System.out.write(json.writeValueAsBytes(reply));
            System.out.println();
        }
        System.exit(0);
    }
}
