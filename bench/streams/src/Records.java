package baseline;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/** Scores a record that names both sources, and sends Credence's result with its CloudEvents headers. */
final class Records extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
  private static final String[] VERDICTS = {"unreliable", "uncertain", "reliable"};

  private final Community community;
  private final Header[] fixed;
  private final ByteArrayBuilder out = new ByteArrayBuilder();
  private final JsonGenerator json;
  private final List<String> fields = new ArrayList<>();
  private String id, patient, provider, practitioner;
  private long millis, revision;
  private Header time;

  Records(Community community, String app) {
    this.community = community;
    fixed = new Header[] {header("ce_specversion", "1.0"), header("ce_source", "/" + app),
        header("ce_type", "credence.reliability"), header("content-type", "application/json")};
    try {
      json = Evidence.JSON.rebuild().enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER).build().createGenerator(out).setRootValueSeparator(null);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Header header(String key, String value) { return new RecordHeader(key, value.getBytes(StandardCharsets.UTF_8)); }

  @Override
  public void process(Record<byte[], byte[]> record) {
    if (context().currentSystemTimeMs() != millis) {
      millis = context().currentSystemTimeMs();
      time = header("ce_time", Instant.ofEpochMilli(millis).toString());
    }
    revision = Math.max(revision + 1, 1000 * millis);
    try {
      read(record.value());
      write();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Headers headers = new RecordHeaders(fixed).add(time).add(header("ce_id", revision + "-1"));
    context().forward(new Record<>((patient + "/" + id).getBytes(StandardCharsets.UTF_8), out.toByteArray(), millis, headers));
  }

  private void read(byte[] value) throws IOException {
    fields.clear();
    try (JsonParser p = Evidence.JSON.createParser(value)) {
      for (JsonToken token; (token = p.nextToken()) != null; ) {
        if (token != JsonToken.VALUE_STRING) continue;
        switch (p.currentName()) {
          case "id" -> id = p.getText();
          case "patient" -> patient = p.getText();
          case "provider" -> provider = p.getText();
          case "practitioner" -> practitioner = p.getText();
          case "name" -> fields.add(p.getText());
          default -> { }
        }
      }
    }
  }

  private void write() throws IOException {
    Assessment place = community.assess(true, provider), doctor = community.assess(false, practitioner);
    double score = Math.min(place.score, doctor.score), fused = Assessment.fused(place, doctor);
    int verdict = Math.min(place.verdict, doctor.verdict);
    out.reset();
    json.writeStartObject();
    json.writeStringField("type", "reliability");
    json.writeStringField("id", id);
    json.writeStringField("patient", patient);
    json.writeNumberField("revision", revision);
    json.writeNumberField("score", score);
    json.writeStringField("verdict", VERDICTS[verdict]);
    json.writeArrayFieldStart("fields");
    for (String name : fields) {
      json.writeStartObject();
      json.writeStringField("name", name);
      json.writeStringField("provider", provider);
      json.writeStringField("practitioner", practitioner);
      json.writeNumberField("score", score);
      json.writeNumberField("fused_score", fused);
      json.writeStringField("verdict", VERDICTS[verdict]);
      json.writeArrayFieldStart("reasons");
      if (doctor.verdict == verdict) json.writeRawValue(doctor.reason);
      if (place.verdict == verdict) json.writeRawValue(place.reason);
      json.writeEndArray();
      json.writeEndObject();
    }
    json.writeEndArray();
    json.writeEndObject();
    json.flush();
  }
}
