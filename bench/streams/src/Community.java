package baseline;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** All agents' vectors, with base rates and trust as running sums. Assessments are cached between changes. */
final class Community {
  private static final Vectors NONE = Vectors.of(null);

  private final Map<String, Vectors> agents = new HashMap<>();
  private final double[][] experiences = new double[2][2]; // by kind, then good and bad
  private final double[][] trust = new double[2][3]; // by source: the sums of belief and uncertainty, and their count
  private final Map<String, Assessment> assessments = new ConcurrentHashMap<>();
  private final int month;
  private double pieces;
  private long changes;

  Community(int month) { this.month = month; }

  Processor<Bytes, byte[], Void, Void> learner() {
    return new Processor<>() {
      private KeyValueStore<Bytes, byte[]> store;

      @Override
      public void init(ProcessorContext<Void, Void> context) { store = context.getStateStore("agents"); }

      @Override
      public void process(Record<Bytes, byte[]> record) {
        store.put(record.key(), record.value());
        learn(new String(record.key().get(), StandardCharsets.UTF_8), Vectors.of(record.value()));
      }
    };
  }

  private synchronized void learn(String key, Vectors now) {
    boolean provider = key.startsWith("provider/");
    Vectors before = agents.put(key, now);
    if (before != null) sum(provider, before, -1);
    sum(provider, now, 1);
    changes++;
    if (!assessments.isEmpty()) assessments.clear();
  }

  private void sum(boolean provider, Vectors v, int sign) {
    pieces += sign * v.pieces();
    for (int i = 0; i < 2; i++) experiences[provider ? 1 : 0][i] += sign * v.count(i);
    for (Source source : Source.values()) {
      double[] own = source.comparison(provider, v);
      for (int i = 0; i < 3; i++) trust[source.ordinal()][i] += sign * own[i];
    }
  }

  synchronized long pieces() { return Math.round(pieces); }

  synchronized long changes() { return changes; }

  synchronized boolean hasChanged(String agent, Assessment since) { return agents.getOrDefault(agent, NONE) != since.vectors; }

  /** Takes an agent's key, such as provider/clinic-7. */
  Assessment assess(String agent) {
    Assessment known = assessments.get(agent);
    return known != null ? known : assessAnew(agent);
  }

  private synchronized Assessment assessAnew(String agent) {
    boolean provider = agent.startsWith("provider/");
    Vectors v = agents.getOrDefault(agent, NONE);
    double[] totals = experiences[provider ? 1 : 0], expectation = new double[2];
    for (Source source : Source.values()) {
      double[] all = trust[source.ordinal()], own = source.comparison(provider, v);
      double others = Math.rint(all[2] - own[2]);
      expectation[source.ordinal()] = others == 0 ? 0.8 : (all[0] - own[0] + 0.8 * (all[1] - own[1])) / others;
    }
    Assessment a = new Assessment(provider, v, month, (totals[0] + 1) / (totals[0] + totals[1] + 2), expectation);
    assessments.put(agent, a);
    return a;
  }
}
