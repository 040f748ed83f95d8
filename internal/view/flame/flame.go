// Package flame draws stacks as an interactive flame graph: as a page that works
// offline, or as a part of another page.
package flame

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"

	"jvmsight/internal/record"
)

var (
	//go:embed assets/tree.js
	treeScript string
	//go:embed assets/paint.js
	paintScript string
	//go:embed assets/graph.js
	graphScript string
	//go:embed assets/controls.html
	controls string
	//go:embed assets/page.css
	pageStyle string

	// Style belongs in the head of a page with graphs. It uses the page's colours --paper,
	// --panel, --ink, --muted, --rule and --link.
	//go:embed assets/graph.css
	Style string
	// Script belongs after the last graph of a page. It declares no global name, and gives
	// each graph's element the property "graph", for its method showPeriod.
	Script = "(() => {\n\"use strict\";\n" + treeScript + paintScript + graphScript + "})();\n"
)

// Graph is what a flame graph shows. Its numbers are indexes from 0.
type Graph struct {
	// Unit is that of the stacks' values: "count", "nanoseconds" or "bytes".
	Unit string `json:"unit"`
	// ByThread starts the graph with threads apart.
	ByThread bool     `json:"byThread"`
	Names    []string `json:"names,omitempty"`
	Frames   []Frame  `json:"frames,omitempty"`
	// Threads has, for each thread, the names of the rows above its stacks. The last is the
	// thread's own, and is shown only on request.
	Threads [][]int32 `json:"threads,omitempty"`
	// Each of Branches is a node, or -1, and then frames. Each frame makes the next node,
	// which is called from the one before.
	Branches [][]int32 `json:"branches,omitempty"`
	// Each of Stacks is a thread, the node of the leaf, and a value.
	Stacks [][3]int64 `json:"stacks,omitempty"`
	// Slots has, for each of Stacks, the slot of time in which it was sampled. A slot lasts
	// SlotMillis. A graph without them cannot show a part of its time.
	Slots      []int32 `json:"slots,omitempty"`
	SlotMillis int64   `json:"slotMillis,omitzero"`
}

// AddNode adds the node that follows last, which is -1 for the first. It is called from caller, or from no node if that is -1.
func (g *Graph) AddNode(last, caller, frame int32) {
	if last < 0 || caller != last {
		g.Branches = append(g.Branches, []int32{caller})
	}
	branch := &g.Branches[len(g.Branches)-1]
	*branch = append(*branch, frame)
}

// Frame is a method in one kind of code. Frames with one name share a box.
type Frame struct {
	Name int32            `json:"name"`
	File string           `json:"file,omitempty"`
	Line int              `json:"line,omitzero"`
	Kind record.FrameKind `json:"kind"`
}

// Markup returns the graph as an element for a page that has Style and Script. If linked,
// the graph keeps its view in the page's address, which one graph of a page can do.
func (g *Graph) Markup(linked bool) (string, error) {
	// Marshal escapes "<", so no name can end the script element.
	data, err := json.Marshal(g)
	return fmt.Sprintf(`<div class="flame" data-linked="%t">%s<script type="application/json">%s</script></div>`, linked, controls, data), err
}

// WritePage writes a page of the graph alone. The title and the notes are plain text.
func (g *Graph) WritePage(w io.Writer, title string, notes []string) error {
	graph, err := g.Markup(true)
	if err != nil {
		return err
	}
	var paragraphs strings.Builder
	for _, note := range notes {
		paragraphs.WriteString("<p>" + html.EscapeString(note) + "</p>")
	}
	digest := sha256.Sum256([]byte(Script))
	_, err = fmt.Fprintf(w, page, base64.StdEncoding.EncodeToString(digest[:]), html.EscapeString(title), pageStyle+Style, paragraphs.String(), graph, Script)
	return err
}

const page = `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%[1]s'">
<link rel="icon" href="data:,"><title>%[2]s – jvmsight</title><style>%[3]s</style></head>
<body><header><h1>%[2]s</h1><div class="notes">%[4]s</div></header>
%[5]s
<script>%[6]s</script></body></html>
`
