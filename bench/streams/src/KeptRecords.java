package baseline;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Also keeps each record with its verdict, lists it under both sources, and revises it when one of them flips. */
final class KeptRecords extends Records {
  private KeyValueStore<Bytes, byte[]> records; // the message, and a byte for its verdict
  private Lists bySource;

  private final Map<String, Assessment> used = new HashMap<>(); // by source: the one that its records were last given
  private final Set<String> flipped = new HashSet<>();
  private long changesSeen;

  KeptRecords(Community community) { super(community); }

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) {
    super.init(context);
    records = context.getStateStore("records");
    bySource = new Lists(context.getStateStore("by-source"));
    context.schedule(Duration.ofMillis(500), PunctuationType.WALL_CLOCK_TIME, now -> revise());
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    byte[] key = record.key(), kept = Arrays.copyOf(record.value(), record.value().length + 1);
    kept[kept.length - 1] = (byte) read(kept, kept.length - 1);
    if (Arrays.equals(kept, records.get(Bytes.wrap(key)))) return;
    records.put(Bytes.wrap(key), kept);
    bySource.add(placeKey.getBytes(StandardCharsets.UTF_8), key);
    bySource.add(doctorKey.getBytes(StandardCharsets.UTF_8), key);
    use(placeKey, place);
    use(doctorKey, doctor);
    send(key, NO_VERDICT);
  }

  private void use(String source, Assessment now) {
    Assessment before = used.put(source, now);
    if (before != null && (before.verdict != now.verdict || before.rated != now.rated)) flipped.add(source);
  }

  private void revise() {
    long changes = community.changes();
    if (changes != changesSeen) {
      used.forEach((source, before) -> {
        if (community.hasChanged(source, before)) use(source, community.assess(source));
      });
    }
    changesSeen = changes;
    for (String source : flipped) bySource.all(source.getBytes(StandardCharsets.UTF_8)).forEach(this::revise);
    flipped.clear();
  }

  private void revise(byte[] key) {
    byte[] kept = records.get(Bytes.wrap(key));
    int last = kept.length - 1, previous = kept[last];
    kept[last] = (byte) read(kept, last);
    if (kept[last] == previous) return;
    records.put(Bytes.wrap(key), kept);
    send(key, previous);
  }
}
