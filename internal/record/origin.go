package record

import (
	"slices"
	"strconv"
	"strings"
)

// Origin says whose code a frame runs, going by its name.
type Origin int

// The origins.
const (
	OriginRuntime     Origin = iota // the JDK, a generated class, or no Java method at all
	OriginLibrary                   // a well-known framework, server, driver or language library
	OriginApplication               // anything else
)

// maxPackageDepth is the number of names in the longest key of origins.
const maxPackageDepth = 3

// origins is by package. The longest that matches counts.
var origins = func() map[string]Origin {
	table := map[string]Origin{}
	for origin, packages := range map[Origin]string{
		OriginRuntime: `java javax jdk sun com.sun openj9 com.ibm.oti com.ibm.jit org.graalvm`,
		OriginLibrary: `jakarta javax.servlet javax.ws javax.persistence kotlin kotlinx scala clojure groovy org.codehaus org.jruby
			org.apache org.springframework org.eclipse org.glassfish org.jboss org.wildfly org.xnio weblogic com.ibm.ws
			io.undertow io.netty io.vertx io.grpc io.quarkus io.smallrye io.micronaut io.helidon io.dropwizard io.ktor io.javalin
			akka play reactor rx io.reactivex cats zio okhttp3 okio retrofit2 feign io.github.resilience4j org.quartz
			org.hibernate org.mybatis org.jooq org.jdbi com.zaxxer com.mchange io.agroal com.alibaba.druid io.r2dbc
			org.postgresql com.mysql org.mariadb oracle com.microsoft.sqlserver com.ibm.db2 org.h2 org.hsqldb org.sqlite
			com.mongodb org.bson redis.clients io.lettuce org.redisson com.datastax com.rabbitmq com.amazonaws software.amazon
			com.fasterxml tools.jackson com.alibaba.fastjson com.alibaba.fastjson2 org.json org.yaml org.thymeleaf freemarker
			com.google.common com.google.gson com.google.protobuf com.google.inject com.github.benmanes org.bouncycastle
			org.slf4j ch.qos.logback com.lmax io.micrometer io.prometheus io.opentelemetry datadog com.newrelic
			org.aspectj net.bytebuddy net.sf.cglib javassist org.junit`,
		OriginApplication: `org.apache.jsp org.springframework.samples`,
	} {
		for name := range strings.FieldsSeq(packages) {
			table[name] = origin
		}
	}
	return table
}()

// generated are parts of the names of classes that only pass a call on, and have no source.
var generated = []string{"$$Lambda", "$Proxy", "CGLIB$$", "ByGuice$$", "$HibernateProxy$"}

// Origin says whose code the frame runs.
func (f *Frame) Origin() Origin {
	if !f.IsJava() && f.Kind != "" {
		return OriginRuntime
	}
	origin, end := OriginApplication, 0
	for range maxPackageDepth {
		dot := strings.IndexByte(f.Method[end:], '.')
		if dot < 0 {
			break
		}
		if listed, ok := origins[f.Method[:end+dot]]; ok {
			origin = listed
		}
		end += dot + 1
	}
	if origin != OriginRuntime && slices.ContainsFunc(generated, func(part string) bool { return strings.Contains(f.Method, part) }) {
		return OriginRuntime
	}
	return origin
}

// ShortName is a Java method's name without its class.
func (f *Frame) ShortName() string { return f.Method[strings.LastIndexByte(f.Method, '.')+1:] }

// Place spells a frame as "Shop.price (Shop.java:12)", or without what is not known. It is not escaped.
func (f *Frame) Place() string {
	switch {
	case f.Line <= 0:
		return f.Method
	case f.File == "":
		return f.Method + " (line " + strconv.Itoa(f.Line) + ")"
	}
	return f.Method + " (" + f.File + ":" + strconv.Itoa(f.Line) + ")"
}

// filters are the methods by which an application hands every request on to a framework.
var filters = []string{"doFilter", "doFilterInternal", "filter", "invoke", "intercept"}

// ApplicationFrame picks the frame that an engineer would open first, from a stack
// that has the leaf first. That is the application's nearest to the leaf or, if
// there is none, a library's. A filter that has called back into a library is passed
// over. The result is nil if all frames are the runtime's.
func ApplicationFrame(frames []*Frame) *Frame {
	var library *Frame
	for _, f := range frames {
		origin := f.Origin()
		if origin == OriginApplication && (library == nil || !slices.Contains(filters, f.ShortName())) {
			return f
		}
		if origin == OriginLibrary && library == nil {
			library = f
		}
	}
	return library
}
