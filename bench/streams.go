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

var storeNames = map[string]string{"memory": "in memory", "rocksdb": "RocksDB"}

// startStreams runs one of the baseline's jobs on each of some stores, and returns them ready and suspended.
func (env *environment) startStreams(ctx context.Context, namespace, job string, stores ...string) (all []*contender, err error) {
	if env.classPath == "" {
		if env.classPath, err = env.buildStreams(ctx); err != nil {
			return nil, err
		}
	}
	for _, store := range stores {
		app := job + "-" + store
		c := &contender{name: "Kafka Streams, " + storeNames[store], results: app + ".results"}
		err := errors.Join(
			env.createTopic(ctx, c.results, nil),
			env.createTopic(ctx, app+"-vectors-changelog", map[string]*string{"cleanup.policy": new("compact")}))
		if err != nil {
			return nil, err
		}
		// The parallel collector costs the least CPU, given a young generation with room.
		c.process, err = env.start("java", "-Xmx5g", "-Xmn512m", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", env.classPath,
			"baseline.Main", env.brokers, namespace, app, job, store, filepath.Join(env.dir, app), env.now.Format(time.RFC3339))
		if err == nil {
			err = c.suspendOnceReady(ctx)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}
