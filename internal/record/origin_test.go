package record_test

import (
	"strings"
	"testing"

	"jvmsight/internal/record"
)

func TestApplicationFrame(t *testing.T) {
	const server = " org.apache.catalina.core.ApplicationFilterChain.doFilter java.lang.Thread.run"
	for stack, want := range map[string]string{
		"java.util.regex.Pattern$Loop.match shop.Mail.check shop.Orders.doGet javax.servlet.http.HttpServlet.service" + server: "shop.Mail.check",
		"sun.nio.ch.Net.poll org.postgresql.core.PGStream.receive com.zaxxer.hikari.pool.ProxyStatement.execute Dao.find":      "Dao.find",
		"jdk.proxy2.$Proxy9.find shop.Dao$$SpringCGLIB$$0.find shop.Cart$$Lambda$7/0x1.apply shop.Cart.lambda$sum$0":           "shop.Cart.lambda$sum$0",
		"java.lang.String.matches org.apache.jsp.index_jsp._jspService" + server:                                               "org.apache.jsp.index_jsp._jspService",
		"java.lang.String.matches shop.Guard.doFilter" + server:                                                                "shop.Guard.doFilter",
		"com.fasterxml.jackson.core.JsonGenerator.flush shop.Guard.doFilter" + server:                                          "com.fasterxml.jackson.core.JsonGenerator.flush",
		"sun.nio.ch.EPoll.wait org.apache.tomcat.util.net.NioEndpoint$Poller.run java.lang.Thread.run":                         "org.apache.tomcat.util.net.NioEndpoint$Poller.run",
		"javafx.Chart.draw sunrise.Main.main":                                                                                  "javafx.Chart.draw",
		"java.lang.Object.wait java.lang.Thread.run":                                                                           "",
		"": "",
	} {
		frames := []*record.Frame{{Method: "deflate", Kind: record.FrameNative}, &record.UnknownMethod}
		for method := range strings.FieldsSeq(stack) {
			frames = append(frames, &record.Frame{Method: method, Kind: record.FrameC2})
		}
		if got := record.Value(record.ApplicationFrame(frames)).Method; got != want {
			t.Errorf("%s: got %q, want %q", stack, got, want)
		}
	}
}

func TestPlace(t *testing.T) {
	for want, frame := range map[string]record.Frame{
		"Shop.tax (Shop.java:12)": {Method: "Shop.tax", File: "Shop.java", Line: 12},
		"Shop.tax (line 12)":      {Method: "Shop.tax", Line: 12},
		"deflate":                 {Method: "deflate", File: "libz.so.1"},
	} {
		if got := frame.Place(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
