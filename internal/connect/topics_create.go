package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/credence-health/credence/schemas"
)

// MaxBatchBytes is max.message.bytes of the topics that Credence creates, where
// the cluster allows it: the largest event, 16 MiB, with room for its key,
// headers and framing.
const MaxBatchBytes = 17 << 20

const (
	defaultPartitions = 6

	// With three replicas and two in sync, one broker may be down or lose its disk,
	// and writes go on and none is lost.
	safeReplicas = 3
	safeInSync   = 2

	brokersDefault = -1 // as a replication factor

	usualBatchBytes = 1 << 20  // what a cluster takes unless it is told otherwise
	batchBytesStep  = 64 << 10 // how closely a cluster's cap is found

	// shutdownGrace is how long a broker that is shutting down may keep us from
	// three replicas. Kafka places none on it until it is down.
	shutdownGrace = 5 * time.Second
)

// A topicPlan is the settings of a new topic that Credence can yield on. A zero
// leaves the setting to the broker. It never yields on retention and cleanup.
type topicPlan struct {
	replicas   int16
	inSync     int
	appendTime bool
	batchBytes int
}

// A topicCreator creates topics with the best plan that the cluster accepts.
//
// A cluster's policy says only yes or no, in words of its own. So after a no,
// other plans are tried in requests that validate and create nothing.
type topicCreator struct {
	kafka Kafka
	admin *kadm.Client

	best topicPlan // what Credence would like
	plan topicPlan // what the cluster accepted last
}

func (c *topicCreator) create(ctx context.Context, topic schemas.Topic) error {
	if c.best == (topicPlan{}) {
		c.best = c.bestPlan(ctx, topic)
		c.plan = c.best
	}
	_, err := c.request(ctx, c.admin.CreateTopics, topic, c.plan)
	if !IsObjection(err) {
		return err
	}
	if c.plan, err = c.negotiate(ctx, topic); err != nil {
		return err
	}
	_, err = c.request(ctx, c.admin.CreateTopics, topic, c.plan)
	return err
}

// bestPlan keeps the broker's defaults where they are safer than ours, and asks
// for no larger a message than fits in a request. We may have no right to learn either.
func (c *topicCreator) bestPlan(ctx context.Context, topic schemas.Topic) topicPlan {
	defaults, _ := c.request(ctx, c.admin.ValidateCreateTopics, topic, topicPlan{replicas: brokersDefault})
	inSync := defaults.Configs[minInSync]
	defaultInSync, _ := strconv.Atoi(inSync.MaybeValue())
	return topicPlan{
		replicas:   cmp.Or(c.kafka.Replication, max(safeReplicas, defaults.ReplicationFactor)),
		inSync:     max(safeInSync, defaultInSync),
		appendTime: true,
		batchBytes: min(MaxBatchBytes, cmp.Or(c.roomInRequest(ctx), MaxBatchBytes)),
	}
}

// roomInRequest returns the largest batch that a broker reads before it hangs up,
// whatever a topic claims to take, or 0 if that is unknown.
func (c *topicCreator) roomInRequest(ctx context.Context) int {
	brokers, err := c.admin.ListBrokers(ctx)
	if err != nil || len(brokers) == 0 {
		return 0
	}
	described, _ := c.admin.DescribeBrokerConfigs(ctx, brokers[0].NodeID)
	configs, _ := configsOf(described, fmt.Sprint(brokers[0].NodeID))
	return max(0, int(configs.number("socket.request.max.bytes"))-batchBytesStep)
}

// negotiate returns the best plan that the cluster accepts, or all its objections.
func (c *topicCreator) negotiate(ctx context.Context, topic schemas.Topic) (topicPlan, error) {
	var objections objections
	for _, replicas := range c.replicaChoices() {
		for _, plan := range c.plansWith(replicas) {
			err := c.validate(ctx, topic, plan)
			if errors.Is(err, kerr.InvalidReplicationFactor) && c.kafka.Replication == 0 {
				err = c.awaitBrokers(ctx, topic, plan, err)
			}
			if err == nil {
				return c.widen(ctx, topic, plan)
			}
			if !IsObjection(err) {
				return topicPlan{}, err
			}
			objections.add(err)
			if errors.Is(err, kerr.InvalidReplicationFactor) {
				break
			}
		}
	}
	return topicPlan{}, objections
}

func (c *topicCreator) replicaChoices() []int16 {
	if c.kafka.Replication > 0 {
		return []int16{c.kafka.Replication}
	}
	return slices.Compact([]int16{c.best.replicas, safeReplicas, 2, 1})
}

// plansWith lists plans from best to worst. The size of a message is given up
// first, since what is too large is refused aloud.
func (c *topicCreator) plansWith(replicas int16) (plans []topicPlan) {
	for _, inSync := range []int{c.best.inSync, 0} {
		for _, appendTime := range []bool{true, false} {
			for _, batchBytes := range []int{c.best.batchBytes, min(c.best.batchBytes, usualBatchBytes), 0} {
				plans = append(plans, topicPlan{replicas, inSync, appendTime, batchBytes})
			}
		}
	}
	return plans
}

// errBrokersDown is an outage, which a worker waits out.
var errBrokersDown = errors.New("some brokers are down, and a topic created now would lack replicas for good")

// awaitBrokers tells why a cluster has too few brokers for a plan. It returns the
// refusal if that is for good, and nil if it has passed.
//
// Under KRaft a broker that is down still takes replicas. Under ZooKeeper it does not.
func (c *topicCreator) awaitBrokers(ctx context.Context, topic schemas.Topic, plan topicPlan, refusal error) error {
	cluster, err := c.admin.Metadata(ctx)
	if err != nil {
		return err
	}
	up, known := countBrokers(cluster)
	if known < int(plan.replicas) {
		return refusal
	}
	if up < int(plan.replicas) {
		return fmt.Errorf("%w: %d of %d are up", errBrokersDown, up, known)
	}
	for began := time.Now(); errors.Is(refusal, kerr.InvalidReplicationFactor) && time.Since(began) < shutdownGrace; {
		if refusal = Pause(ctx, topicsPoll); refusal == nil {
			refusal = c.validate(ctx, topic, plan)
		}
	}
	return refusal
}

// widen raises an accepted plan's size of message to the cluster's cap.
func (c *topicCreator) widen(ctx context.Context, topic schemas.Topic, plan topicPlan) (_ topicPlan, outage error) {
	if plan.batchBytes == 0 {
		return plan, nil
	}
	steps := sort.Search((c.best.batchBytes-plan.batchBytes)/batchBytesStep, func(step int) (refused bool) {
		wider := plan
		wider.batchBytes += (step + 1) * batchBytesStep
		err := c.validate(ctx, topic, wider)
		if err != nil && !IsObjection(err) {
			outage = err
		}
		return err != nil
	})
	plan.batchBytes += steps * batchBytesStep
	return plan, outage
}

func (c *topicCreator) validate(ctx context.Context, topic schemas.Topic, plan topicPlan) error {
	_, err := c.request(ctx, c.admin.ValidateCreateTopics, topic, plan)
	return err
}

// A createCall is kadm's CreateTopics or ValidateCreateTopics.
type createCall func(context.Context, int32, int16, map[string]*string, ...string) (kadm.CreateTopicResponses, error)

// request takes it for success that another process has created the topic.
func (c *topicCreator) request(ctx context.Context, call createCall, topic schemas.Topic, plan topicPlan) (kadm.CreateTopicResponse, error) {
	name := topic.In(c.kafka.Namespace)
	responses, err := call(ctx, cmp.Or(c.kafka.Partitions, defaultPartitions), plan.replicas, plan.configs(topic), name)
	if err != nil {
		return kadm.CreateTopicResponse{}, err
	}
	return responses.On(name, func(r *kadm.CreateTopicResponse) error {
		switch {
		case errors.Is(r.Err, kerr.TopicAlreadyExists):
			return nil
		case r.Err != nil && r.ErrMessage != "":
			return fmt.Errorf("%w The broker says: %q", r.Err, r.ErrMessage)
		}
		return r.Err
	})
}

func (p topicPlan) configs(topic schemas.Topic) map[string]*string {
	configs := map[string]*string{
		cleanupPolicy:   new("delete"),
		retentionMillis: new("-1"),
		retentionBytes:  new("-1"), // the broker's default may be finite
	}
	if topic.Compacted {
		configs[cleanupPolicy] = new("compact")
	}
	if topic.RetentionDays > 0 {
		configs[retentionMillis] = new(fmt.Sprint(int64(topic.RetentionDays) * (24 * time.Hour).Milliseconds()))
	}
	// With two replicas, two in sync would stop all writes whenever a broker restarts.
	if p.inSync > 0 && p.replicas >= safeReplicas {
		configs[minInSync] = new(strconv.Itoa(min(p.inSync, int(p.replicas))))
	}
	if p.appendTime {
		configs[timestampType] = new(logAppendTime)
	}
	if p.batchBytes > 0 {
		configs[maxMessageBytes] = new(strconv.Itoa(p.batchBytes))
	}
	return configs
}

// IsObjection reports whether the cluster has refused a topic for its settings,
// which no retry will change.
func IsObjection(err error) bool {
	return slices.ContainsFunc(
		[]error{kerr.PolicyViolation, kerr.InvalidConfig, kerr.InvalidRequest, kerr.InvalidPartitions, kerr.InvalidReplicationFactor},
		func(objection error) bool { return errors.Is(err, objection) })
}

// objections are a cluster's different reasons for refusing a topic. Any of them
// may be the one that no plan got around.
type objections []error

// add drops a lack of brokers once a plan with fewer replicas has met another objection.
func (o *objections) add(err error) {
	*o = slices.DeleteFunc(*o, func(e error) bool {
		return e.Error() == err.Error() || errors.Is(e, kerr.InvalidReplicationFactor)
	})
	*o = append(*o, err)
}

func (o objections) Error() string {
	texts := make([]string, len(o))
	for i, err := range o {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; with other settings: ")
}

func (o objections) Unwrap() []error { return o }
