package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// groups are the headings of commands and flags, in help and in the reference.
func groups() []kong.Group {
	return []kong.Group{
		{Key: "on-files", Title: "On files:"},
		{Key: "operate", Title: "As a service:"},
		{Key: "try", Title: "Other commands:"},

		{Key: "general", Title: "General:"},
		{Key: "kafka", Title: "Kafka:"},
		{Key: "redis", Title: "Redis:"},
		{Key: "sources", Title: "Sources:"},
		{Key: "files", Title: "Reading files:"},
		{Key: "model", Title: "The model:"},
	}
}

// printHelp shows the flags that the command reads: all, or those that most
// people need.
func printHelp(call *kong.Context, all bool) error {
	command := call.Selected()
	for _, flag := range call.Flags() {
		if command == nil {
			flag.Hidden = !all && flag.Name != "help" && flag.Name != "config"
		} else {
			flag.Hidden = !uses(command, flag) || !all && advanced(flag)
		}
		if flag.HasDefault && flag.PlaceHolder != "" {
			flag.Help += fmt.Sprintf(" Default: %s.", flag.Default)
		}
	}
	return call.PrintUsage(false)
}

func advanced(flag *kong.Flag) bool {
	if flag.Group != nil && slices.Contains([]string{"kafka", "redis", "sources", "model"}, flag.Group.Key) {
		return !slices.Contains([]string{"brokers", "namespace", "redis", "sources"}, flag.Name)
	}
	return strings.Contains(flag.Name, ".") && !strings.HasSuffix(flag.Name, ".listen")
}
