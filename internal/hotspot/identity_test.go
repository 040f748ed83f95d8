package hotspot

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

func noFile(string) bool { return false }

func TestMainNameFromAnArgumentFile(t *testing.T) {
	for _, jar := range []string{"/srv/My Apps/ci.war", "My Apps/v 2/ci.war", "../My Apps/ci.war"} {
		isJar := func(name string) bool { return name == jar }
		if got := mainName(jar+" secret.jar", []string{"java", "@options"}, isJar); got != "ci.war" {
			t.Errorf("%s: got %q", jar, got)
		}
	}
}

func TestJsvcClass(t *testing.T) {
	for line, want := range map[string]string{
		"jsvc.exec -user tom.cat -cp a.jar -Dx=y -nodetach org.shop.Daemon secret": "org.shop.Daemon",
		"shop -procname shop @Main secret":                                         "Main",
		"jsvc.exec -pidfile":                                                       "",
	} {
		if got := jsvcClass(strings.Fields(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestMainName(t *testing.T) {
	for want, args := range map[string][]string{
		"com.shop.Main": {"com.shop.Main", "--password=x.jar"},
		"shop.jar":      {"/opt/shop/shop.jar", "secret"},
		"my shop.jar":   {"/opt/my apps/my shop.jar", "secret"},
		"ci.war":        {"/srv/My Apps/ci.war", "secret"},
		"my tool":       {"/srv/My Apps/my tool", "secret.jar"},
		"shop.Main":     {"shop.module/shop.Main"},
		"Shop.java":     {"jdk.compiler/com.sun.tools.javac.launcher.Main", "src/Shop.java", "secret"},
		"":              {},
	} {
		if got := mainName(strings.Join(args, " "), append([]string{"java", "-Xmx1g"}, args...), noFile); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func TestMainNameHoldsNoArgument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		main := rapid.StringMatching(`[a-z]{1,8}(\.jar|\.Main)`).Draw(t, "main")
		args := append([]string{main}, rapid.SliceOf(rapid.StringMatching(`[a-z /=]{0,8}(\.jar)?`)).Draw(t, "arguments")...)
		if got := mainName(strings.Join(args, " "), append([]string{"java"}, args...), noFile); got != main {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzMainName(f *testing.F) {
	f.Add("/opt/a b.jar c", "/opt/a b.jar")
	f.Fuzz(func(t *testing.T, command, arg string) {
		if got := mainName(command, []string{arg}, noFile); len(got) > 255 {
			t.Errorf("the name has %d bytes", len(got))
		}
	})
}

func TestRoles(t *testing.T) {
	for _, c := range []struct {
		name string
		java bool
		want record.Role
	}{
		{"GC Thread#3", false, record.RoleGC},
		{"GC Thread#3", true, record.RoleApplication},
		{"C2 CompilerThre", true, record.RoleJIT},
		{"VM Thread", false, record.RoleVM},
		{"Service Thread-1", true, record.RoleApplication},
		{"Signal Dispatch", true, record.RoleVM},
		{"C2 Comp..hread0", true, record.RoleJIT},
		{"Shenand..read#1", false, record.RoleGC},
		{"ShenWorker#0", false, record.RoleGC},
		{"VM Peri..Thread", false, record.RoleVM},
		{"Trainin..Thread", true, record.RoleJIT},
		{"Trainin..rker-1", true, record.RoleApplication},
		{"Signal ..ampler", true, record.RoleApplication},
		{"java", false, record.RoleApplication},
	} {
		if got := roleOf(c.name, c.java); got != c.want {
			t.Errorf("%q (Java thread: %v) is %s, want %s", c.name, c.java, got, c.want)
		}
	}
}
