package baseline;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Answers an audit command that names a period and indicators. It judges no read, and recommends nothing. */
final class Audits implements Processor<byte[], byte[], byte[], byte[]> {
  private record Command(String id, long from, long to, List<String> indicators) {}

  private record Access(long time, String doctor, List<String> indicators) {}

  private KeyValueStore<Bytes, byte[]> logs;
  private Results results;

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) {
    logs = context.getStateStore("logs");
    results = new Results(context, "audit_result");
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    try {
      Command command = read(record.value());
      String patient = new String(record.key(), StandardCharsets.UTF_8);
      JsonGenerator json = results.begin(patient, command.id);
      json.writeArrayFieldStart("accesses");
      for (Access access : find(record.key(), command)) {
        json.writeStartObject();
        json.writeStringField("time", Instant.ofEpochMilli(access.time).toString());
        json.writeStringField("doctor", access.doctor);
        json.writeArrayFieldStart("indicators");
        for (String indicator : access.indicators) json.writeString(indicator);
        json.writeEndArray();
        json.writeEndObject();
      }
      json.writeEndArray();
      results.send(record.key());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Command read(byte[] message) throws IOException {
    String id = "";
    long from = 0, to = 0;
    List<String> indicators = new ArrayList<>();
    try (JsonParser p = Results.JSON.createParser(message)) {
      for (JsonToken token; (token = p.nextToken()) != null; ) {
        if (token != JsonToken.VALUE_STRING) continue;
        switch (p.getParsingContext().inArray() ? "indicators" : p.currentName()) {
          case "id" -> id = p.getText();
          case "from" -> from = Times.millis(p);
          case "to" -> to = Times.millis(p);
          case "indicators" -> indicators.add(p.getText());
          default -> { }
        }
      }
    }
    return new Command(id, from, to, indicators);
  }

  private List<Access> find(byte[] patient, Command command) {
    List<Access> found = new ArrayList<>();
    for (int month = Times.monthOf(command.from / 1000); month <= Times.monthOf(command.to / 1000); month++) {
      byte[] page = logs.get(Lists.pageKey(patient, month));
      if (page == null) continue;
      for (byte[] row : Lists.items(page, 0)) {
        List<String> texts = Lists.items(row, 8).stream().map(text -> new String(text, StandardCharsets.UTF_8)).toList();
        Access a = new Access(ByteBuffer.wrap(row).getLong(), texts.get(0), texts.subList(1, texts.size()));
        if (command.from <= a.time && a.time <= command.to && !Collections.disjoint(a.indicators, command.indicators)) found.add(a);
      }
    }
    found.sort(Comparator.comparingLong(Access::time).thenComparing(Access::doctor));
    return found;
  }
}
