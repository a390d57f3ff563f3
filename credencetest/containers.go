package credencetest

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	kafkaPort = "9092/tcp"
	redisPort = "6379/tcp"
	loopback  = "127.0.0.1"
)

// A broker must advertise the port that Docker maps for it, which is known only
// once the container runs. So the container waits for its settings, and for a
// second file which shows that they have arrived whole.
const kafkaScript = `
until [ -f /tmp/configured ]; do sleep 0.1; done
java -cp '/opt/kafka/libs/*' kafka.tools.StorageTool format --config /tmp/server.properties --cluster-id Y3JlZGVuY2V0ZXN0LTAwMQ &&
exec java -Xmx1g -cp '/opt/kafka/libs/*' kafka.Kafka /tmp/server.properties`

const kafkaSettings = `
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:9093
controller.listener.names=CONTROLLER
inter.broker.listener.name=INTERNAL
listeners=HOST://:9092,CONTROLLER://127.0.0.1:9093,INTERNAL://127.0.0.1:9094
advertised.listeners=HOST://%s,INTERNAL://127.0.0.1:9094
listener.security.protocol.map=HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
log.dirs=/tmp/kafka
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
`

func startKafka(ctx context.Context, image string) (testcontainers.Container, string, error) {
	c, address, err := run(ctx, image, kafkaPort, testcontainers.WithEntrypoint("sh", "-c", kafkaScript))
	if err != nil {
		return c, "", err
	}
	if err := c.CopyToContainer(ctx, fmt.Appendf(nil, kafkaSettings, address), "/tmp/server.properties", 0o644); err != nil {
		return c, "", fmt.Errorf("configure Kafka: %w", err)
	}
	if err := c.CopyToContainer(ctx, nil, "/tmp/configured", 0o644); err != nil {
		return c, "", fmt.Errorf("configure Kafka: %w", err)
	}
	return c, address, awaitBroker(ctx, c, address)
}

// awaitBroker asks the broker itself, since what it logs depends on the image.
func awaitBroker(ctx context.Context, c testcontainers.Container, address string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	if err != nil {
		return fmt.Errorf("connect to Kafka: %w", err)
	}
	defer client.Close()
	for client.Ping(ctx) != nil {
		state, err := c.State(ctx)
		if err != nil {
			return fmt.Errorf("wait for Kafka: %w", err)
		}
		if !state.Running {
			return fmt.Errorf("wait for Kafka: its container exited with status %d", state.ExitCode)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

func startRedis(ctx context.Context, image string) (testcontainers.Container, string, error) {
	return run(ctx, image, redisPort,
		// Protected mode would refuse Docker's proxy, which does not come from loopback.
		testcontainers.WithCmd("redis-server", "--protected-mode", "no", "--save", "", "--maxmemory-policy", "noeviction"),
		testcontainers.WithWaitStrategy(wait.ForLog("Ready to accept connections")))
}

// run starts a container with one port published on loopback, and returns its address.
func run(ctx context.Context, image, port string, opts ...testcontainers.ContainerCustomizer) (testcontainers.Container, string, error) {
	onLoopback := testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
		host.PortBindings = network.PortMap{network.MustParsePort(port): {{HostIP: netip.MustParseAddr(loopback)}}}
	})
	c, err := testcontainers.Run(ctx, image, append(opts, testcontainers.WithExposedPorts(port), onLoopback)...)
	if err == nil {
		err = wait.ForMappedPort(port).WaitUntilReady(ctx, c)
	}
	if err != nil {
		return c, "", fmt.Errorf("start %s: %w", image, err)
	}
	mapped, err := c.MappedPort(ctx, port)
	if err != nil {
		return c, "", fmt.Errorf("find the port of %s: %w", image, err)
	}
	return c, net.JoinHostPort(loopback, mapped.Port()), nil
}
