package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"
)

// buildStreams compiles bench/streams and returns its class path.
func (env *environment) buildStreams(ctx context.Context) (string, error) {
	libs, classes := filepath.Join(env.dir, "libs"), filepath.Join(env.dir, "classes")
	sources, err := filepath.Glob("bench/streams/src/*.java")
	if err != nil {
		return "", err
	}
	if err := command(ctx, nil, "mvn", "-B", "-q", "-f", "bench/streams/pom.xml", "-DoutputDirectory="+libs, "dependency:copy-dependencies"); err != nil {
		return "", err
	}
	jars := filepath.Join(libs, "*")
	return classes + ":" + jars, command(ctx, nil, "javac", append([]string{"-d", classes, "-cp", jars}, sources...)...)
}

// startStreams runs the baseline on one of its two kinds of store. Its results
// go to the topic app + ".reliability".
func (env *environment) startStreams(ctx context.Context, classPath, namespace, app, store string) (*process, error) {
	err := errors.Join(
		env.createTopic(ctx, app+".reliability", nil),
		env.createTopic(ctx, app+"-vectors-changelog", map[string]*string{"cleanup.policy": new("compact")}))
	if err != nil {
		return nil, err
	}
	// The parallel collector costs the least CPU, given a young generation with room.
	return env.start("java", "-Xmx5g", "-Xmn512m", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath,
		"baseline.Main", env.brokers, namespace, app, store, filepath.Join(env.dir, app), env.now.Format(time.RFC3339))
}
