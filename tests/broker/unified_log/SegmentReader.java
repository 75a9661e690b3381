import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogSegment;

/** Says what Kafka makes of the bytes of a .log file, and which indexes it builds for them. */
public final class SegmentReader {
    private static final HexFormat HEX = HexFormat.of();

    public static void main(String[] args) throws Exception {
        Requests.serve((action, request) -> {
            var log = MemoryRecords.readableRecords(ByteBuffer.wrap(HEX.parseHex(request.get("log").asText())));
            return switch (action) {
                case "read" -> read(log);
                case "index" -> index(log, request);
                default -> throw new IllegalArgumentException(action);
            };
        });
    }

    private static List<Object> read(MemoryRecords log) {
        var batches = new ArrayList<>();
        for (RecordBatch batch : log.batches()) {
            batch.ensureValid();
            var records = new ArrayList<>();
            for (Record record : batch) {
                record.ensureValid();
                var headers = Arrays.stream(record.headers())
                    .map(header -> Arrays.asList(header.key(), hex(header.value())))
                    .toList();
                records.add(Arrays.asList(
                    record.offset(),
                    record.timestamp(),
                    hex(Utils.toNullableArray(record.key())),
                    hex(Utils.toNullableArray(record.value())),
                    headers));
            }
            var fields = new LinkedHashMap<String, Object>();
            fields.put("base_offset", batch.baseOffset());
            fields.put("last_offset", batch.lastOffset());
            fields.put("size", batch.sizeInBytes());
            fields.put("magic", batch.magic());
            fields.put("codec", batch.compressionType().name);
            fields.put("max_timestamp", batch.maxTimestamp());
            fields.put("append_time", batch.timestampType() == TimestampType.LOG_APPEND_TIME);
            fields.put("producer", List.of(batch.producerId(), batch.producerEpoch(), batch.baseSequence()));
            fields.put("transactional", batch.isTransactional());
            fields.put("control", batch.isControlBatch());
            fields.put("delete_horizon", batch.deleteHorizonMs().stream().boxed().findAny().orElse(null));
            fields.put("records", records);
            batches.add(fields);
        }
        return batches;
    }

    private static Map<String, String> index(MemoryRecords log, JsonNode request) throws Exception {
        File directory = Files.createTempDirectory(Path.of(request.get("scratch").asText()), "index").toFile();
        var config = new LogConfig(
            Map.of("index.interval.bytes", request.get("interval").asText(), "segment.index.bytes", "1200"));
        var segment = LogSegment.open(directory, request.get("base_offset").asLong(), config, Time.SYSTEM, 0, false);
        try {
            long lastOffset = -1;
            for (RecordBatch batch : log.batches()) {
                lastOffset = batch.lastOffset();
            }
            segment.append(lastOffset, log);
            // Kafka makes an index file only when it is first used.
            segment.offsetIndex();
            segment.timeIndex();
            String openTimeIndex = hex(segment.timeIndexFile());
            segment.onBecomeInactiveSegment();
            return Map.of(
                "open_time_index", openTimeIndex,
                "time_index", hex(segment.timeIndexFile()),
                "offset_index", hex(segment.offsetIndexFile()));
        } finally {
            segment.close();
            Utils.delete(directory);
        }
    }

    private static String hex(File file) throws Exception {
        return hex(Files.readAllBytes(file.toPath()));
    }

    private static String hex(byte[] bytes) {
        return bytes == null ? null : HEX.formatHex(bytes);
    }
}
