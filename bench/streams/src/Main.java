package baseline;

import java.time.Instant;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/**
 * Credence's reliability job in Kafka Streams, with the Processor API, which is its fastest.
 *
 * <p>Arguments: brokers, the input's namespace, the application id, "memory" or "rocksdb", the state
 * folder and the time. It prints how much evidence it has taken, and how many live pieces the scorer
 * knows of, whenever either changes.
 */
public final class Main {
  public static void main(String[] args) throws InterruptedException {
    String input = args[1], app = args[2];
    boolean rocks = args[3].equals("rocksdb");
    int month = Evidence.monthOf(Instant.parse(args[5]).getEpochSecond());
    Community community = new Community();
    LongAdder taken = new LongAdder();
    Serde<byte[]> bytes = Serdes.ByteArray();

    // Evidence comes keyed by its agent, so nothing is repartitioned. The vectors'
    // changelog, coalesced by the record cache, also feeds the global store.
    Topology topology = new Topology()
        .addSource("evidence", Serdes.Bytes().deserializer(), bytes.deserializer(),
            input + ".experiences", input + ".ratings", input + ".malpractice-reports")
        .addProcessor("count", () -> new Evidence(month, taken), "evidence")
        .addStateStore(store("pieces", rocks), "count")
        .addStateStore(store("vectors", rocks).withCachingEnabled(), "count")
        .addGlobalStore(store("agents", false).withLoggingDisabled(), "changes",
            Serdes.Bytes().deserializer(), bytes.deserializer(), app + "-vectors-changelog",
            "learn", community::learner)
        .addSource("records", bytes.deserializer(), bytes.deserializer(), input + ".records")
        .addProcessor("score", () -> new Records(community, app), "records")
        .addSink("results", app + ".reliability", bytes.serializer(), bytes.serializer(), "score");

    Properties config = new Properties();
    config.put("bootstrap.servers", args[0]);
    config.put("application.id", app);
    config.put("state.dir", args[4]);
    config.put("processing.guarantee", "at_least_once");
    config.put("num.stream.threads", Math.min(Runtime.getRuntime().availableProcessors(), 6));
    config.put("commit.interval.ms", 5000);
    config.put("statestore.cache.max.bytes", 256 << 20);
    config.put("enable.metrics.push", false);
    config.put("consumer.max.poll.records", 5000);
    config.put("buffered.records.per.partition", 10000);
    config.put("producer.batch.size", 256 << 10);
    config.put("producer.compression.type", "lz4");
    // The benchmark suspends each contender while the others run.
    for (String patience : new String[] {"consumer.session.timeout.ms", "consumer.max.poll.interval.ms", "request.timeout.ms"}) {
      config.put(patience, 1_500_000);
    }
    config.put("producer.delivery.timeout.ms", 1_600_000);

    KafkaStreams streams = new KafkaStreams(topology, config);
    streams.start();
    for (String last = ""; !streams.state().hasStartedOrFinishedShuttingDown(); Thread.sleep(10)) {
      String progress = taken.sum() + " " + community.pieces();
      if (streams.state() == KafkaStreams.State.RUNNING && !progress.equals(last)) {
        System.out.println(last = progress);
      }
    }
    System.exit(1);
  }

  private static StoreBuilder<KeyValueStore<Bytes, byte[]>> store(String name, boolean rocks) {
    return Stores.keyValueStoreBuilder(
        rocks ? Stores.persistentKeyValueStore(name) : Stores.inMemoryKeyValueStore(name), Serdes.Bytes(), Serdes.ByteArray());
  }
}
