// Package redisconn turns settings into a client of Redis. It is apart from
// package connect so that a program that only publishes links no Redis client.
package redisconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/connect"
)

// Redis says where the store is and how to log in. The URL's scheme tells the
// topology, and "rediss" in place of "redis" asks for TLS:
//
//	redis://HOST:PORT/DB
//	redis+sentinel://HOST:PORT/DB?master_name=NAME&addr=HOST:PORT
//	redis+cluster://HOST:PORT?addr=HOST:PORT
//
// Each addr names a further sentinel or node. The other parameters are those of
// go-redis, such as read_timeout=30s. A user and password in the URL are always
// for the data servers, and yield to the fields below.
type Redis struct {
	URL          connect.Secret `name:"redis" placeholder:"URL" help:"Redis: redis://HOST:PORT, redis+sentinel://HOST:PORT?master_name=NAME or redis+cluster://HOST:PORT; rediss for TLS."`
	User         string         `name:"redis.user" placeholder:"NAME" help:"Redis ACL user."`
	Password     connect.Secret `name:"redis.password" secret:"" placeholder:"SECRET" help:"Redis password. Give it in the environment or a file, since other users can see a command line."`
	PasswordFile string         `name:"redis.password-file" placeholder:"FILE" help:"File that holds the Redis password."`
	TLS          connect.TLS    `embed:"" prefix:"redis.tls."`

	SentinelUser         string         `name:"redis.sentinel-user" placeholder:"NAME" help:"ACL user of the sentinels, if they ask for one."`
	SentinelPassword     connect.Secret `name:"redis.sentinel-password" secret:"" placeholder:"SECRET" help:"Password of the sentinels, if they ask for one."`
	SentinelPasswordFile string         `name:"redis.sentinel-password-file" placeholder:"FILE" help:"File that holds the password of the sentinels."`
}

// ErrRedisTopology is returned by the commands of a client whose URL names one
// server but leads to a sentinel or a cluster node. Retrying cannot help.
var ErrRedisTopology = errors.New("--redis has the wrong scheme")

// errRedisURL replaces the parsers' errors, which quote the URL.
var errRedisURL = errors.New("--redis must be redis://HOST:PORT[/DB], " +
	"redis+sentinel://HOST:PORT?master_name=NAME[&addr=HOST:PORT...] or redis+cluster://HOST:PORT[?addr=HOST:PORT...], " +
	"with rediss for TLS, known parameters only, and any password percent-encoded (or use --redis.password-file)")

// noRetries stops go-redis from sending a command again after a lost reply,
// when only the caller can find out whether the first took effect.
const noRetries = -1

// Client returns a client, which connects on first use and honours the deadlines
// of contexts. It never repeats a command, except that a cluster client must
// follow redirections, and go-redis then also resends after a broken connection:
// a write has to be conditional to be safe there.
//
// It sends no CLIENT SETINFO, which an ACL that Redis 7.0 accepts cannot allow.
func (r Redis) Client() (redis.UniversalClient, error) {
	target, err := r.target()
	if err != nil {
		return nil, err
	}
	switch target.topology {
	case "":
		return target.single()
	case "cluster":
		return target.cluster()
	case "sentinel":
		password, err := connect.ReadSecret(r.SentinelPassword, r.SentinelPasswordFile, "redis.sentinel-password")
		if err != nil {
			return nil, err
		}
		return target.sentinel(r.SentinelUser, password)
	}
	return nil, errRedisURL
}

// A redisTarget is what the three topologies have in common.
type redisTarget struct {
	topology       string
	url            string // as go-redis reads it, without user and password
	user, password string
	tls            *tls.Config
}

func (r Redis) target() (redisTarget, error) {
	if r.URL == "" {
		return redisTarget{}, errors.New("no Redis: set --redis or CREDENCE_REDIS")
	}
	// An unescaped /, ? or # in a password ends the host early. The start of
	// the password would pass for a port, and show in a dial error.
	u, err := url.Parse(string(r.URL))
	if err != nil || u.Opaque != "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return redisTarget{}, errRedisURL
	}
	password, err := connect.ReadSecret(r.Password, r.PasswordFile, "redis.password")
	if err != nil {
		return redisTarget{}, err
	}
	inURL, _ := u.User.Password()
	t := redisTarget{user: cmp.Or(r.User, u.User.Username()), password: cmp.Or(password, inURL)}
	u.User = nil
	u.Scheme, t.topology, _ = strings.Cut(u.Scheme, "+")
	t.url = u.String()

	r.TLS.Enabled = r.TLS.Enabled || u.Scheme == "rediss"
	t.tls, err = connect.TLSConfig(r.TLS, "redis.tls.")
	return t, err
}

func (t redisTarget) single() (redis.UniversalClient, error) {
	o, err := redis.ParseURL(t.url)
	if err != nil {
		return nil, errRedisURL
	}
	o.Username, o.Password, o.TLSConfig = t.user, t.password, t.tls
	o.MaxRetries, o.ContextTimeoutEnabled, o.DisableIdentity = noRetries, true, true
	o.OnConnect = requireStandalone
	return redis.NewClient(o), nil
}

func (t redisTarget) cluster() (redis.UniversalClient, error) {
	o, err := redis.ParseClusterURL(t.url)
	// A shard's head and its cells must be read from one server, the master.
	if err != nil || o.ReadOnly || o.RouteByLatency || o.RouteRandomly {
		return nil, errRedisURL
	}
	o.Username, o.Password, o.TLSConfig = t.user, t.password, t.tls
	o.MaxRetries, o.ContextTimeoutEnabled, o.DisableIdentity = noRetries, true, true
	return redis.NewClusterClient(o), nil
}

func (t redisTarget) sentinel(user, password string) (redis.UniversalClient, error) {
	o, err := redis.ParseFailoverURL(t.url)
	// A replica would serve stale state, and routing needs another kind of client.
	if err != nil || o.MasterName == "" || o.ReplicaOnly || o.RouteByLatency || o.RouteRandomly {
		return nil, errRedisURL
	}
	o.Username, o.Password, o.TLSConfig = t.user, t.password, t.tls
	o.MaxRetries, o.ContextTimeoutEnabled, o.DisableIdentity = noRetries, true, true
	o.SentinelUsername, o.SentinelPassword = user, password
	return redis.NewFailoverClient(o), nil
}

// requireStandalone refuses a sentinel or a cluster node. The node would work
// for as long as it held our slot, and fail at the first failover. A server
// that withholds INFO is taken at the URL's word.
func requireStandalone(ctx context.Context, conn *redis.Conn) error {
	info := conn.Info(ctx, "server").Val()
	for _, mode := range []string{"cluster", "sentinel"} {
		if strings.Contains(info, "_mode:"+mode) { // redis_mode, or Valkey's server_mode
			err := fmt.Errorf("%w: the server runs in %[2]s mode, so start the URL with redis+%[2]s://", ErrRedisTopology, mode)
			return fmt.Errorf("connect: %w", err) // go-redis peels off one layer
		}
	}
	return nil
}
