package baseline;

import java.time.Instant;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ProcessorSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/**
 * Credence's jobs in Kafka Streams, with the Processor API, which is its fastest.
 *
 * <p>Arguments: brokers, the input's namespace, the application id, the job, "memory" or "rocksdb", the
 * state folder and the time. It prints how much evidence or how many accesses it has taken, and how many
 * live pieces the scorer knows of, whenever either changes.
 */
public final class Main {
  private static final Serde<byte[]> BYTES = Serdes.ByteArray();
  private static final int KEYS_IN_PARTITION = 4_000_000; // above what any size sends, so none is evicted

  private final String input, app;
  private final boolean rocks;
  private final int month;
  private final Community community;
  private final LongAdder taken = new LongAdder();

  private Main(String[] args) {
    input = args[1];
    app = args[2];
    rocks = args[4].equals("rocksdb");
    month = Times.monthOf(Instant.parse(args[6]).getEpochSecond());
    community = new Community(month);
  }

  /**
   * Evidence comes keyed by its agent, so nothing is repartitioned. The vectors' changelog,
   * coalesced by the record cache, also feeds the global store.
   */
  private Topology scoring(ProcessorSupplier<byte[], byte[], byte[], byte[]> scorer) {
    return new Topology()
        .addSource("evidence", Serdes.Bytes().deserializer(), BYTES.deserializer(),
            input + ".experiences", input + ".ratings", input + ".malpractice-reports")
        .addProcessor("count", () -> new Evidence(month, taken), "evidence")
        .addStateStore(store("pieces", rocks), "count")
        .addStateStore(store("vectors", rocks).withCachingEnabled(), "count")
        .addGlobalStore(store("agents", false).withLoggingDisabled(), "changes",
            Serdes.Bytes().deserializer(), BYTES.deserializer(), app + "-vectors-changelog",
            "learn", community::learner)
        .addSource("questions", BYTES.deserializer(), BYTES.deserializer(), input + ".records")
        .addProcessor("answer", scorer, "questions");
  }

  /** Accesses and commands come keyed by their patient. The record cache pays only if rows come in bursts. */
  private Topology auditing(boolean bursts) {
    return new Topology()
        .addSource("accesses", BYTES.deserializer(), BYTES.deserializer(), input + ".accesses")
        .addProcessor("keep", () -> new Accesses(taken), "accesses")
        .addSource("questions", BYTES.deserializer(), BYTES.deserializer(), input + ".audit-commands")
        .addProcessor("answer", Audits::new, "questions")
        .addStateStore(bursts ? store("logs", rocks).withCachingEnabled() : store("logs", rocks), "keep", "answer")
        .addStateStore(store("by-reader", rocks).withCachingEnabled(), "keep");
  }

  private Topology topology(String job) {
    Topology topology = switch (job) {
      case "stateless" -> scoring(() -> new Records(community));
      case "records" -> scoring(() -> new KeptRecords(community))
          .addStateStore(store("records", rocks), "answer")
          .addStateStore(store("by-source", rocks).withCachingEnabled(), "answer");
      case "bursts" -> auditing(true);
      case "even" -> auditing(false);
      default -> throw new IllegalArgumentException("no job is called " + job);
    };
    return topology.addSink("results", app + ".results", BYTES.serializer(), BYTES.serializer(), "answer");
  }

  public static void main(String[] args) throws InterruptedException {
    Main main = new Main(args);
    Properties config = new Properties();
    config.put("bootstrap.servers", args[0]);
    config.put("application.id", main.app);
    config.put("state.dir", args[5]);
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

    KafkaStreams streams = new KafkaStreams(main.topology(args[3]), config);
    streams.start();
    for (String last = ""; !streams.state().hasStartedOrFinishedShuttingDown(); Thread.sleep(10)) {
      String progress = main.taken.sum() + " " + main.community.pieces();
      if (streams.state() == KafkaStreams.State.RUNNING && !progress.equals(last)) {
        System.out.println(last = progress);
      }
    }
    System.exit(1);
  }

  /** The store in memory is a hash table that never evicts. It is faster than the usual one, which is a tree. */
  private static StoreBuilder<KeyValueStore<Bytes, byte[]>> store(String name, boolean rocks) {
    return Stores.keyValueStoreBuilder(
        rocks ? Stores.persistentKeyValueStore(name) : Stores.lruMap(name, KEYS_IN_PARTITION), Serdes.Bytes(), Serdes.ByteArray());
  }
}
