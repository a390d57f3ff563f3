package baseline;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Keeps each access once, in a page for its patient and month, and lists each opening of a chart under
 * its reader. A row is the millisecond, and then the doctor and each indicator after its length.
 *
 * <p>A reader's list stays with the patient's partition, which spares the job a repartitioning.
 */
final class Accesses implements Processor<byte[], byte[], Void, Void> {
  private static final long OPENING_MILLIS = 300_000;

  private final LongAdder taken;
  private final ByteBuffer buffer = ByteBuffer.allocate(1 << 15);
  private KeyValueStore<Bytes, byte[]> logs;
  private Lists byReader;

  Accesses(LongAdder taken) { this.taken = taken; }

  @Override
  public void init(ProcessorContext<Void, Void> context) {
    logs = context.getStateStore("logs");
    byReader = new Lists(context.getStateStore("by-reader"));
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    keep(record.key(), rowOf(record.value()));
    taken.increment();
  }

  /** The message names its doctor before its indicators. */
  private byte[] rowOf(byte[] message) {
    buffer.position(8);
    try (JsonParser p = Results.JSON.createParser(message)) {
      p.nextToken();
      for (String key; (key = p.nextFieldName()) != null; ) {
        p.nextToken();
        switch (key) {
          case "time" -> buffer.putLong(0, Times.millis(p));
          case "doctor" -> putText(p);
          case "indicators" -> {
            while (p.nextToken() != JsonToken.END_ARRAY) putText(p);
          }
          default -> p.skipChildren();
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Arrays.copyOf(buffer.array(), buffer.position());
  }

  private void putText(JsonParser p) throws IOException {
    byte[] text = p.getText().getBytes(StandardCharsets.UTF_8);
    buffer.putShort((short) text.length).put(text);
  }

  private void keep(byte[] patient, byte[] row) {
    long time = buffer.getLong(0);
    Bytes key = Lists.pageKey(patient, Times.monthOf(time / 1000));
    byte[] page = logs.get(key);
    if (page == null) page = new byte[0];
    int doctorEnd = 10 + Lists.length(row, 8);
    boolean opened = false;
    for (int at = 2, end; at < page.length; at = end + 2) {
      end = at + Lists.length(page, at - 2);
      if (Arrays.equals(page, at, end, row, 0, row.length)) return;
      opened = opened || ByteBuffer.wrap(page).getLong(at) / OPENING_MILLIS == time / OPENING_MILLIS
          && Arrays.equals(page, at + 8, Math.min(at + doctorEnd, end), row, 8, doctorEnd);
    }
    logs.put(key, Lists.append(page, row));
    if (!opened) byReader.add(Arrays.copyOfRange(row, 10, doctorEnd), ByteBuffer.allocate(8 + patient.length).putLong(time).put(patient).array());
  }
}
