import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordVersion;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.util.Scheduler;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.LogStartOffsetIncrementReason;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

/** One UnifiedLog at a time, on a clock that moves only when told to. Every answer describes the log. */
public final class LogDriver {
    private final Clock clock = new Clock();
    private final Tasks tasks = new Tasks();
    private final BrokerTopicStats stats = new BrokerTopicStats();
    /** Kafka states its reason for a deletion only in what it logs, so the answers carry that too. */
    private final ByteArrayOutputStream logged = new ByteArrayOutputStream();
    private UnifiedLog log;

    public static void main(String[] args) throws Exception {
        var driver = new LogDriver();
        System.setErr(new PrintStream(driver.logged, true));
        Requests.serve(driver::handle);
    }

    private Object handle(String action, JsonNode request) throws Exception {
        logged.reset();
        clock.now = request.path("now").asLong(clock.now);
        long offset = request.path("offset").asLong();
        switch (action) {
            case "open" -> open(request);
            case "configure" -> log.updateConfig(config(request));
            case "append" -> append(request);
            case "roll" -> log.roll();
            case "lead" -> log.assignEpochStartOffset(request.get("epoch").asInt(), log.logEndOffset());
            case "empty" -> empty(offset);
            case "replicate" -> log.updateHighWatermark(offset);
            case "delete-records" ->
                log.maybeIncrementLogStartOffset(offset, LogStartOffsetIncrementReason.ClientRecordDeletion);
            case "retain" -> log.deleteOldSegments();
            case "close" -> close();
            default -> throw new IllegalArgumentException(action);
        }
        return log == null ? null : Map.of(
            "segments", log.logSegments().stream().map(s -> List.of(s.baseOffset(), s.size())).toList(),
            "log_start", log.logStartOffset(),
            "high_watermark", log.highWatermark(),
            "log_end", log.logEndOffset(),
            "logged", logged.toString());
    }

    private void open(JsonNode request) throws Exception {
        log = UnifiedLog.create(
            new File(request.get("path").asText()),
            config(request),
            request.path("log_start").asLong(),
            0,
            tasks,
            stats,
            clock,
            Integer.MAX_VALUE,
            new ProducerStateManagerConfig(Integer.MAX_VALUE, false),
            Integer.MAX_VALUE,
            new LogDirFailureChannel(1),
            true,
            Optional.of(new Uuid(7, 7)));
    }

    private void append(JsonNode request) {
        var records = new ArrayList<SimpleRecord>();
        for (JsonNode timestamp : request.get("timestamps")) {
            records.add(new SimpleRecord(timestamp.asLong(), new byte[1], new byte[request.get("size").asInt()]));
        }
        byte magic = (byte) request.get("magic").asInt();
        Compression codec = Compression.of(request.get("codec").asText()).build();
        log.appendAsLeaderWithRecordVersion(
            MemoryRecords.withRecords(magic, codec, records.toArray(SimpleRecord[]::new)),
            request.get("epoch").asInt(),
            RecordVersion.lookup(magic));
    }

    /** Swaps in what the cleaner leaves of a segment when it keeps nothing. */
    private void empty(long baseOffset) throws Exception {
        LogSegment cleaned = UnifiedLog.createNewCleanedSegment(log.dir(), log.config(), baseOffset);
        cleaned.onBecomeInactiveSegment();
        log.replaceSegments(List.of(cleaned), log.logSegments(baseOffset, baseOffset + 1));
    }

    private void close() {
        if (log != null) {
            tasks.runDelayed();
            log.prepareActiveSegmentForClose(); // as a broker does at a clean stop
            log.close();
            log.removeLogMetrics();
            log = null;
        }
    }

    private static LogConfig config(JsonNode request) {
        var values = new HashMap<String, String>();
        request.get("config").properties().forEach(entry -> values.put(entry.getKey(), entry.getValue().asText()));
        return new LogConfig(values);
    }

    private static final class Clock implements Time {
        long now;

        public long milliseconds() {
            return now;
        }

        public long nanoseconds() {
            return TimeUnit.MILLISECONDS.toNanos(now);
        }

        public void sleep(long ms) {
            now += ms;
        }

        public void waitObject(Object monitor, Supplier<Boolean> condition, long deadlineMs) {
            throw new UnsupportedOperationException("nothing here runs on another thread");
        }
    }

    /** Runs immediate tasks in line, keeps delayed ones for the close, and never runs periodic ones. */
    private static final class Tasks implements Scheduler {
        private final List<Runnable> delayed = new ArrayList<>();
        private final ScheduledFuture<?> never =
            new ScheduledThreadPoolExecutor(1).schedule(() -> { }, 365, TimeUnit.DAYS);

        public ScheduledFuture<?> schedule(String name, Runnable task, long delayMs, long periodMs) {
            // A flush changes nothing that a reader sees, and would take most of the run.
            if (periodMs < 0 && !name.equals("flush-log")) {
                if (delayMs > 0) {
                    delayed.add(task);
                } else {
                    task.run();
                }
            }
            return never;
        }

        void runDelayed() {
            delayed.forEach(Runnable::run);
            delayed.clear();
        }

        public void startup() { }

        public void shutdown() { }

        public void resizeThreadPool(int size) { }
    }
}
