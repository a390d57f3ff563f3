package baseline;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/** Scores a record that names both sources, and keeps nothing of it. The record has its result's key. */
class Records implements Processor<byte[], byte[], byte[], byte[]> {
  private static final String[] VERDICTS = {"unreliable", "uncertain", "reliable"};
  static final int NO_VERDICT = -1;

  final Community community;
  private Results results;

  // The record that was read last.
  private final List<String> fields = new ArrayList<>();
  private String id, patient, provider, practitioner;
  String placeKey, doctorKey;
  Assessment place, doctor;

  Records(Community community) { this.community = community; }

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) { results = new Results(context, "reliability"); }

  @Override
  public void process(Record<byte[], byte[]> record) {
    read(record.value(), record.value().length);
    send(record.key(), NO_VERDICT);
  }

  /** Reads a record, and returns its verdict. */
  int read(byte[] value, int length) {
    fields.clear();
    try (JsonParser p = Results.JSON.createParser(value, 0, length)) {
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
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    place = community.assess(placeKey = "provider/" + provider);
    doctor = community.assess(doctorKey = "practitioner/" + practitioner);
    return verdict();
  }

  private boolean ignoresPlace() { return !place.rated && doctor.verdict == Assessment.RELIABLE; }

  private int verdict() { return ignoresPlace() ? doctor.verdict : Math.min(place.verdict, doctor.verdict); }

  /** Sends the result of the record that was read last. */
  void send(byte[] key, int previous) {
    double score = ignoresPlace() ? doctor.score : Math.min(place.score, doctor.score), fused = Assessment.fused(place, doctor);
    int verdict = verdict();
    try {
      JsonGenerator json = results.begin(patient, id);
      json.writeNumberField("score", score);
      json.writeStringField("verdict", VERDICTS[verdict]);
      if (previous != NO_VERDICT) json.writeStringField("previous_verdict", VERDICTS[previous]);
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
      results.send(key);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
