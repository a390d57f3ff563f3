package cli

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// settings are shared by the commands. A flag tagged "once" is no setting but
// part of one call, so only the command line can give it.
type settings struct {
	Help    bool `short:"h" once:"" group:"general" help:"Show help."`
	HelpAll bool `once:"" group:"general" help:"Show help with every setting."`

	Config string  `group:"general" placeholder:"FILE" help:"TOML file of settings. Flags and CREDENCE_* variables outrank it."`
	Format format  `group:"general" placeholder:"NAME" help:"table or json; run also has csv and fhir, and cases csv. By default table on a terminal, else json."`
	Now    instant `group:"general" placeholder:"TIME" help:"Fix the clock that evidence ages by, such as 2026-12-31."`
	Data   string  `group:"general" placeholder:"DIR" help:"Folder that keeps the state, in place of Kafka and Redis."`

	Retain consumers.Retention `group:"general" placeholder:"KIND=PERIOD" help:"How long to keep records, accesses or audits, such as accesses=6y, in y, m or d. By default nothing expires."`

	Kafka   consumers.Kafka   `embed:"" group:"kafka"`
	Redis   consumers.Redis   `embed:"" group:"redis"`
	Sources consumers.Sources `embed:"" group:"sources"`
	Files   producers.Options `embed:"" group:"files"`
	Model   consumers.Model   `embed:"" group:"model"`
}

// An instant is a time as events write it.
type instant time.Time

func (i *instant) UnmarshalText(text []byte) error {
	t, _, err := schemas.ParseTime("now", string(text), time.UTC, schemas.StartOfDay)
	*i = instant(t)
	return err
}

// A rank says where a setting came from. The highest wins.
type rank int

const (
	fromDefault rank = iota
	fromFile
	fromEnvironment
	fromFlag
)

// variable returns the name in the environment of a flag, or of a key in the file.
func variable(name string) string {
	return "CREDENCE_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

// flagsGiven lists the flags on the command line.
func flagsGiven(call *kong.Context) (flags []*kong.Flag) {
	for _, step := range call.Path {
		if step.Flag != nil && !step.Resolved {
			flags = append(flags, step.Flag)
		}
	}
	return flags
}

func given(call *kong.Context, name string) bool {
	return slices.ContainsFunc(flagsGiven(call), func(f *kong.Flag) bool { return f.Name == name })
}

// uses reports whether a command reads a flag that it accepts.
func uses(command *kong.Node, flag *kong.Flag) bool {
	if flag.Name == "config" || flag.Tag.Has("once") {
		return true
	}
	for n := command; n.Parent != nil; n = n.Parent {
		names := strings.Split(n.Tag.Get("uses"), ",")
		if slices.Contains(n.Flags, flag) || slices.Contains(names, flag.Name) || flag.Group != nil && slices.Contains(names, flag.Group.Key) {
			return true
		}
	}
	return false
}

// settle gives every setting its value and validates them all.
func (a *app) settle(call *kong.Context) error {
	path := a.Getenv(variable("config"))
	for _, flag := range flagsGiven(call) {
		a.ranks[flag.Name] = fromFlag
		if err := refuseSecret(flag, call.FlagValue(flag)); err != nil {
			return err
		}
		if flag.Name == "config" {
			path, _ = call.FlagValue(flag).(string)
		}
		if !uses(call.Selected(), flag) {
			a.notef("--%s has no effect on %s", flag.Name, call.Selected().Path())
		}
	}
	file, err := readConfig(path, call.Model)
	if err != nil {
		return err
	}
	for _, flag := range call.Flags() {
		if a.ranks[flag.Name] == fromFlag || flag.Tag.Has("once") || !uses(call.Selected(), flag) {
			continue
		}
		if err := a.inherit(flag, file); err != nil {
			return err
		}
	}
	if _, err := call.Apply(); err != nil {
		return err
	}
	onlyFor := map[format][]string{formatCSV: {"run", "cases", "explain"}, formatFHIR: {"run"}}[a.Format]
	if onlyFor != nil && a.ranks["format"] == fromFlag && !slices.Contains(onlyFor, call.Selected().Name) {
		return fmt.Errorf("--format %s is for %s alone: use table or json", a.Format, strings.Join(onlyFor, ", "))
	}
	a.Files.PatientSystems = a.Model.FHIR.PatientSystems
	return errors.Join(call.Validate(), a.Retain.Validate(), a.Kafka.Validate(), a.Model.Reliability.Validate(), a.Model.Audit.Validate())
}

// inherit sets a flag from the environment or else the file. Kong's own
// resolvers would rank the file first, and not say where a bad value was.
func (a *app) inherit(flag *kong.Flag, file config) error {
	name := variable(flag.Name)
	value, source, rank := file.values[name], file.path, fromFile
	if text := a.Getenv(name); text != "" {
		value, source, rank = text, name, fromEnvironment
	}
	if value == nil {
		return nil
	}
	parsed := reflect.New(flag.Target.Type()).Elem()
	if err := flag.Parse(kong.Scan().PushTyped(value, kong.FlagValueToken), parsed); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	flag.Apply(parsed)
	a.ranks[flag.Name] = rank
	return nil
}

// refuseSecret keeps passwords off the command line, which other users can see.
func refuseSecret(flag *kong.Flag, value any) error {
	const why = "other users can see a command line"
	if flag.Tag.Has("secret") {
		return fmt.Errorf("--%s is refused, since %s: set %s or --%[1]s-file", flag.Name, why, variable(flag.Name))
	}
	if address, ok := value.(consumers.Secret); ok && holdsPassword(string(address)) {
		return fmt.Errorf("--%s holds a password, and %s: put the URL in %s, or use --%[1]s.password-file", flag.Name, why, variable(flag.Name))
	}
	return nil
}

func holdsPassword(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false // it is refused later, unquoted
	}
	_, has := u.User.Password()
	return has || u.Query().Has("password")
}

// embedded chooses between a folder and servers. The one with the higher rank
// wins, so --data works in a shell that exports CREDENCE_BROKERS.
func (a *app) embedded() (bool, error) {
	var folder, servers rank
	if a.Data != "" {
		folder = a.ranks["data"]
	}
	if len(a.Kafka.Brokers) > 0 {
		servers = a.ranks["brokers"]
	}
	if a.Redis.URL != "" {
		servers = max(servers, a.ranks["redis"])
	}
	switch {
	case folder == fromDefault && servers == fromDefault:
		return false, usagef("say where the state is: --data DIR, or --brokers HOST:PORT and --redis URL")
	case folder == servers:
		return false, usagef("--data is an alternative to --brokers and --redis: keep one or the other")
	}
	return folder > servers, nil
}

// needKafka finds a fault in the settings before anything is read or dialled.
func (a *app) needKafka() error {
	if len(a.Kafka.Brokers) == 0 {
		return usagef("give --brokers HOST:PORT, or set %s", variable("brokers"))
	}
	if _, err := a.Kafka.Franz(); err != nil {
		return usageError{err}
	}
	return nil
}

// needRedis is needKafka for Redis.
func (a *app) needRedis() error {
	if a.Redis.URL == "" {
		return usagef("give --redis URL, or set %s", variable("redis"))
	}
	client, err := a.Redis.Client()
	if err != nil {
		return usageError{err}
	}
	return client.Close()
}

func (a *app) needServers() error { return errors.Join(a.needKafka(), a.needRedis()) }

func (a *app) pipelineSettings() consumers.Settings {
	return consumers.Settings{Model: &a.Model, Now: time.Time(a.Now), Retain: a.Retain, SharedIDs: a.Files.SharedIDs}
}
