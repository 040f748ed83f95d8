package locks

import (
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// servingMethods are in the stack of a thread that handles a server's request.
var servingMethods = setOf(`
	org.apache.catalina.connector.CoyoteAdapter.service org.apache.catalina.connector.CoyoteAdapter.asyncDispatch
	org.eclipse.jetty.server.Server.handle io.undertow.server.Connectors.executeRootHandler
	io.netty.channel.AbstractChannelHandlerContext.fireChannelRead io.netty.channel.DefaultChannelPipeline.fireChannelRead
	io.grpc.stub.ServerCalls$UnaryServerCallHandler$UnaryServerCallListener.onHalfClose
	org.glassfish.grizzly.http.server.HttpHandler$1.run sun.net.httpserver.ServerImpl$Exchange.run`)

// borrowingNames are those of the methods by which HikariCP, DBCP, c3p0, Druid, Agroal, Jedis and HTTP clients lend a connection.
var borrowingNames = setOf(`getConnection borrowConnection borrowObject getPoolEntryBlocking leaseConnection`)

var futureMethods = setOf(`
	java.util.concurrent.FutureTask.get java.util.concurrent.CompletableFuture.get java.util.concurrent.CompletableFuture.join
	com.google.common.util.concurrent.AbstractFuture.get reactor.core.publisher.BlockingSingleSubscriber.blockingGet`)

// askingNames are JDBC's, and askingMethods those of HTTP clients.
var (
	askingNames   = setOf(`executeQuery executeUpdate executeLargeUpdate executeBatch`)
	askingMethods = setOf(`
		sun.net.www.http.HttpClient.parseHTTP okhttp3.internal.http.CallServerInterceptor.intercept
		org.apache.http.protocol.HttpRequestExecutor.execute org.apache.hc.core5.http.impl.io.HttpRequestExecutor.execute`)
)

// takingNames are those by which a consumer waits for its next item.
var takingNames = setOf(`take takeFirst poll pollFirst receive`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Serving reports whether a stack is inside a server's handling of a request.
func Serving(frames []*record.Frame) bool {
	return slices.ContainsFunc(frames, func(f *record.Frame) bool { return servingMethods[f.Method] })
}

// Awaited says what a wait with this stack is for, if the stack shows it.
func Awaited(kind record.WaitKind, frames []*record.Frame) record.Awaited {
	for _, f := range frames[:min(len(frames), 2*idleDepth)] {
		switch borrows := borrowingNames[f.ShortName()]; {
		case kind == record.WaitCondition && borrows:
			return record.AwaitsConnection
		case kind == record.WaitCondition && futureMethods[f.Method]:
			return record.AwaitsFuture
		case kind == record.WaitSocket && (borrows || askingNames[f.ShortName()] || askingMethods[f.Method]):
			return record.AwaitsAnswer
		}
	}
	return ""
}

// Leading reports whether a lock's owner waits for clients or for a queue's next item. Those
// that wait for its lock are then only the next in line for work.
func Leading(owner *record.DumpedThread) bool {
	wait := record.Value(owner.WaitsFor)
	if owner.Idle || wait.Kind == record.WaitSelector && !Serving(owner.Frames) || wait.Operation == "accept" {
		return true
	}
	if wait.Kind != record.WaitCondition || Serving(owner.Frames) || Awaited(wait.Kind, owner.Frames) != "" {
		return false
	}
	return slices.ContainsFunc(owner.Frames[:min(len(owner.Frames), idleDepth)], func(f *record.Frame) bool { return takingNames[f.ShortName()] })
}

// Taker returns the frame that is taking a lock, from the stack of a thread that waits for it, or nil.
func Taker(frames []*record.Frame) *record.Frame {
	for _, f := range frames {
		parks := strings.HasPrefix(f.Method, "java.util.concurrent.locks.") || strings.HasPrefix(strings.ToLower(f.ShortName()), "park")
		if f.IsJava() && !parks && !strings.HasPrefix(f.Method, "java.lang.Object.wait") {
			return f
		}
	}
	return nil
}
