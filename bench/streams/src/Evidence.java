package baseline;

import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Replaces evidence by id and keeps each agent's vectors. It trusts its input to be well formed. */
final class Evidence implements Processor<Bytes, byte[], Void, Void> {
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
    try (JsonParser p = Results.JSON.createParser(record.value())) {
      p.nextToken();
      for (String key; (key = p.nextFieldName()) != null; ) {
        p.nextToken();
        switch (key) {
          case "type" -> type = p.getTextCharacters()[p.getTextOffset() + 1];
          case "id" -> id = p.getText();
          case "time" -> time = Times.millis(p) / 1000;
          case "outcome" -> slot = p.getTextLength() == "good".length() ? Vectors.GOOD : Vectors.BAD;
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
    if (oldSlot != WITHDRAWN) v = v.add(oldSlot, oldTime, month, -1);
    if (slot != WITHDRAWN) v = v.add(slot, time, month, 1);
    vectors.put(agent, v.bytes().array());
  }

  /** On a tie the withdrawal wins, and then the worse. */
  private static int badness(int slot) {
    return slot == WITHDRAWN ? Integer.MAX_VALUE : slot < Vectors.RATINGS ? slot : -slot;
  }
}
