package omr

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"jvmsight/internal/elffile"
)

func noEnv(string) string { return "" }

func TestParseOptions(t *testing.T) {
	for command, want := range map[string]options{
		"/opt/bin/java -Xmx1g -cp a.jar:b shop.Main x":          {main: "shop.Main"},
		"java -Xgcpolicy:balanced -jar /srv/ws-server.jar x":    {main: "ws-server.jar", policy: "balanced"},
		"java -jar -Xmx1g app.jar":                              {main: "app.jar"},
		"java -p mods -m shop/shop.Main":                        {main: "shop.Main"},
		"java --module=shop":                                    {main: "shop"},
		"java -XX:+EnableCRIUSupport Main -Xgcpolicy:metronome": {main: "Main", checkpoints: true},
		"java @options password":                                {},
		"java @options -m password":                             {},
		"java @options -jar app.jar":                            {main: "app.jar"},
		"java -cp":                                              {},
		"embedder password":                                     {},
	} {
		if got := parseOptions(strings.Fields(command), noEnv); got != want {
			t.Errorf("%s: %+v, want %+v", command, got, want)
		}
	}
	env := map[string]string{"OPENJ9_JAVA_OPTIONS": "-Xgcpolicy:metronome -XX:CRaCCheckpointTo=/cr"}
	got := parseOptions([]string{"java", "-Xgcpolicy:gencon"}, func(name string) string { return env[name] })
	if want := (options{policy: "gencon", checkpoints: true}); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}

func TestTheProgramsArgumentsChangeNothing(t *testing.T) {
	option := rapid.SampledFrom([][]string{{"-Xmx1g"}, {"-cp", "secret"}, {"-Dkey=secret"}, {"--add-opens", "secret"}})
	main := rapid.SampledFrom([][]string{{"Main"}, {"-jar", "dir/Main"}, {"-m", "module/Main"}})
	argument := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"-jar", "@file", "-Xgcpolicy:nogc"}))
	rapid.Check(t, func(t *rapid.T) {
		args := slices.Concat([]string{"java"}, slices.Concat(rapid.SliceOf(option).Draw(t, "options")...),
			main.Draw(t, "main"), rapid.SliceOf(argument).Draw(t, "arguments"))
		if got := parseOptions(args, noEnv); got != (options{main: "Main"}) {
			t.Fatalf("%+v", got)
		}
	})
}

func FuzzParseOptions(f *testing.F) {
	f.Add("-cp\x00lib\x00@file\x00-jar\x00app.jar")
	f.Fuzz(func(t *testing.T, cmdline string) {
		got := parseOptions(strings.Split("java\x00"+cmdline, "\x00"), func(string) string { return cmdline })
		if len(got.main) > 255 || !utf8.ValidString(got.main) {
			t.Fatalf("%q", got.main)
		}
	})
}

func TestOnlyAFunctionsEntryIsProbed(t *testing.T) {
	for name, want := range map[string]bool{
		"globalGCHookSysEnd": true,
		"_ZL18globalGCHookSysEndPP15J9HookInterfacemPvS2_":                                true,
		"_ZN28MM_IncrementalGenerationalGC18globalGCHookSysEndEPP15J9HookInterfacemPvS3_": true,
		"_ZL18globalGCHookSysEndPP15J9HookInterfacemPvS2_.cold":                           false,
		"_ZL21globalGCHookSysEndingPP15J9HookInterfacemPvS2_":                             false,
	} {
		if got := named(elffile.Symbol{Name: name, Func: true}, "globalGCHookSysEnd"); got != want || !wanted([]byte(name)) {
			t.Errorf("%s: %t", name, got)
		}
	}
}
