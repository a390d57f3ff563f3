package baseline;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Replaces evidence by id and keeps each agent's vectors. It trusts its input to be well formed. */
final class Evidence implements Processor<Bytes, byte[], Void, Void> {
  static final JsonFactory JSON = new JsonFactory();
  private static final List<String> SEVERITIES = List.of("extreme", "high", "medium", "low", "none");
  private static final int WITHDRAWN = -1;

  private final int month;
  private final LongAdder taken;
  private KeyValueStore<Bytes, byte[]> pieces, vectors;

  Evidence(int month, LongAdder taken) {
    this.month = month;
    this.taken = taken;
  }

  @Override
  public void init(ProcessorContext<Void, Void> context) {
    pieces = context.getStateStore("pieces");
    vectors = context.getStateStore("vectors");
  }

  @Override
  public void process(Record<Bytes, byte[]> record) {
    String id = "";
    char type = 0;
    long time = 0;
    int slot = WITHDRAWN;
    try (JsonParser p = JSON.createParser(record.value())) {
      p.nextToken();
      for (String key; (key = p.nextFieldName()) != null; ) {
        p.nextToken();
        switch (key) {
          case "type" -> type = p.getTextCharacters()[p.getTextOffset() + 1];
          case "id" -> id = p.getText();
          case "time" -> time = seconds(p.getTextCharacters(), p.getTextOffset());
          case "outcome" -> slot = Vectors.EXPERIENCES + (p.getTextLength() == "good".length() ? 0 : 1);
          case "level" -> slot = Vectors.RATINGS + p.getIntValue() - 1;
          case "severity" -> slot = Vectors.REPORTS + SEVERITIES.indexOf(p.getText());
          default -> p.skipChildren();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    replace(record.key(), type, id, time, slot);
    taken.increment();
  }

  private void replace(Bytes agent, char type, String id, long time, int slot) {
    byte[] name = id.getBytes(StandardCharsets.UTF_8);
    Bytes key = Bytes.wrap(ByteBuffer.allocate(agent.get().length + 2 + name.length)
        .put(agent.get()).put((byte) 0).put((byte) type).put(name).array());
    byte[] stored = pieces.get(key);
    long oldTime = stored == null ? Long.MIN_VALUE : ByteBuffer.wrap(stored).getLong();
    int oldSlot = stored == null ? WITHDRAWN : stored[8];
    if (time < oldTime || time == oldTime && badness(slot) <= badness(oldSlot)) return;

    pieces.put(key, ByteBuffer.allocate(9).putLong(time).put((byte) slot).array());
    Vectors v = Vectors.of(vectors.get(agent));
    if (oldSlot != WITHDRAWN) v.add(oldSlot, Math.max(0, month - monthOf(oldTime)), -1);
    if (slot != WITHDRAWN) v.add(slot, Math.max(0, month - monthOf(time)), 1);
    vectors.put(agent, v.bytes().array());
  }

  /** On a tie the withdrawal wins, and then the worse. */
  private static int badness(int slot) {
    return slot == WITHDRAWN ? Integer.MAX_VALUE : slot < Vectors.RATINGS ? slot : -slot;
  }

  /** Reads 2026-12-31T23:59:59Z, several times as fast as Instant.parse. */
  private static long seconds(char[] c, int at) {
    long days = LocalDate.of(100 * two(c, at) + two(c, at + 2), two(c, at + 5), two(c, at + 8)).toEpochDay();
    return ((days * 24 + two(c, at + 11)) * 60 + two(c, at + 14)) * 60 + two(c, at + 17);
  }

  private static int two(char[] c, int at) { return 10 * (c[at] - '0') + c[at + 1] - '0'; }

  static int monthOf(long seconds) {
    LocalDate day = LocalDate.ofEpochDay(Math.floorDiv(seconds, 86400));
    return 12 * day.getYear() + day.getMonthValue();
  }
}
