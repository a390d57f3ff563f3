package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var update = flag.Bool("update", false, "rewrite the generated pages and the scenarios' expectations")

func TestReferenceIsCurrent(t *testing.T) {
	parser, err := new(app).parser()
	must(t, err)
	for path, page := range map[string]string{
		"../../docs/commands.md": commandsPage(parser.Model),
		"../../docs/settings.md": settingsPage(parser.Model),
	} {
		page = "<!-- Generated from the flags by `go generate ./internal/cli`. -->\n\n" + page
		if *update {
			must(t, os.WriteFile(path, []byte(page), 0o644))
		}
		if stored, _ := os.ReadFile(path); string(stored) != page {
			t.Errorf("%s is stale: run go generate ./internal/cli", path)
		}
	}
}

func introduction(name string) string {
	text, _ := os.ReadFile("testdata/reference/" + name) // a missing one makes the page stale
	return string(text)
}

func commandsPage(model *kong.Application) string {
	var b strings.Builder
	b.WriteString(introduction("commands.md"))
	for _, command := range model.Leaves(true) {
		usage := command.FullPath()
		for _, argument := range command.Positional {
			usage += " " + argument.Summary()
		}
		prose, example, _ := strings.Cut(command.Detail, "\n\n\t")
		fmt.Fprintf(&b, "\n## %s\n\n`%s`\n\n%s\n", command.Path(), usage, markdown(strings.TrimSpace(command.Help+" "+prose)))
		if example != "" {
			fmt.Fprintf(&b, "\n```sh\n%s\n```\n", strings.ReplaceAll(example, "\n\t", "\n"))
		}
		b.WriteString(flagTable(command.Flags))
		var shared []string
		for _, f := range model.Flags {
			name := "`--" + f.Name + "`"
			if f.Group.Key != "general" && !slices.ContainsFunc(model.Flags, func(g *kong.Flag) bool { return g.Group.Key == f.Group.Key && !uses(command, g) }) {
				name = fmt.Sprintf("[%s](settings.md#%s)", title(*f.Group), strings.ReplaceAll(strings.ToLower(title(*f.Group)), " ", "-"))
			}
			if uses(command, f) && !f.Tag.Has("once") && f.Name != "config" && !slices.Contains(shared, name) {
				shared = append(shared, name)
			}
		}
		if shared != nil {
			fmt.Fprintf(&b, "\nShared settings: %s.\n", strings.Join(shared, ", "))
		}
	}
	return b.String()
}

func settingsPage(model *kong.Application) string {
	page := introduction("settings.md")
	for _, group := range groups() {
		flags := slices.DeleteFunc(slices.Clone(model.Flags), func(f *kong.Flag) bool { return f.Group.Key != group.Key || f.Tag.Has("once") })
		if len(flags) > 0 {
			page += "\n## " + title(group) + "\n" + flagTable(flags)
		}
	}
	return page
}

func title(group kong.Group) string { return strings.TrimSuffix(group.Title, ":") }

func flagTable(flags []*kong.Flag) string {
	if len(flags) == 0 {
		return ""
	}
	table := "\n| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n"
	for _, f := range flags {
		name, env := strings.TrimSpace("--"+f.Name+" "+f.PlaceHolder), variable(f.Name)
		if f.Tag.Has("once") {
			env = ""
		}
		table += fmt.Sprintf("| %s | %s | %s | %s |\n", code(name), code(env), code(f.Default), markdown(f.Help))
	}
	return table
}

func code(text string) string { return strings.TrimPrefix("`"+text+"`", "``") }

func markdown(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace(text)
}
