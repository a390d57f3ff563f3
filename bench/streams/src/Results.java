package baseline;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/** Sends results of one type as Credence does: with a revision, and with CloudEvents headers. */
final class Results {
  static final JsonFactory JSON = JsonFactory.builder().enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER).build();

  private final ProcessorContext<byte[], byte[]> context;
  private final String type;
  private final Header[] fixed;
  private final ByteArrayBuilder out = new ByteArrayBuilder();
  private final JsonGenerator json;
  private long millis, revision;
  private Header time;

  Results(ProcessorContext<byte[], byte[]> context, String type) {
    this.context = context;
    this.type = type;
    fixed = new Header[] {header("ce_specversion", "1.0"), header("ce_source", "/" + context.applicationId()),
        header("ce_type", "credence." + type), header("content-type", "application/json")};
    try {
      json = JSON.createGenerator(out).setRootValueSeparator(null);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Header header(String key, String value) { return new RecordHeader(key, value.getBytes(StandardCharsets.UTF_8)); }

  /** Starts a result. The caller writes its other members, and then calls send. */
  JsonGenerator begin(String patient, String id) throws IOException {
    if (context.currentSystemTimeMs() != millis) {
      millis = context.currentSystemTimeMs();
      time = header("ce_time", Instant.ofEpochMilli(millis).toString());
    }
    revision = Math.max(revision + 1, 1000 * millis);
    out.reset();
    json.writeStartObject();
    json.writeStringField("type", type);
    json.writeStringField("id", id);
    json.writeStringField("patient", patient);
    json.writeNumberField("revision", revision);
    return json;
  }

  void send(byte[] key) throws IOException {
    json.writeEndObject();
    json.flush();
    Headers headers = new RecordHeaders(fixed).add(time).add(header("ce_id", revision + "-1"));
    context.forward(new Record<>(key, out.toByteArray(), millis, headers));
  }
}
