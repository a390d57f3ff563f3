import java.util.Map;

import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** The rules of a managed Kafka. A topic's namespace says which of them apply. */
public class Policy implements CreateTopicPolicy {
    @Override
    public void validate(RequestMetadata topic) {
        String namespace = topic.topic().split("\\.")[0];
        Map<String, String> configs = topic.configs();
        if (namespace.equals("capped") && Integer.parseInt(configs.getOrDefault("max.message.bytes", "0")) > 8 << 20) {
            throw new PolicyViolationException("messages are 8 MiB at most");
        }
        if (namespace.equals("thrifty") && topic.replicationFactor() != null && topic.replicationFactor() > 2) {
            throw new PolicyViolationException("two replicas are enough");
        }
        if ("-1".equals(configs.get("retention.ms"))) {
            if (namespace.equals("violation")) {
                throw new PolicyViolationException("nothing is kept for ever here");
            }
            if (namespace.equals("invalid")) {
                throw new InvalidConfigurationException("nothing is kept for ever here");
            }
        }
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
