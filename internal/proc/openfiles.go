package proc

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const socketThrift, maxSocketRest = 200, 3 * time.Second

// Descriptor is an open file or socket.
type Descriptor struct {
	// Path is a file's, or the kernel's name for a pipe or the like. It is "" for a socket.
	Path string
	// Local and Peer are the ends of an IP socket, as "host:port". It may have no Peer.
	Local, Peer           string
	Listening, Connecting bool
}

// Descriptors describes a process's descriptors. It is not safe for concurrent use.
type Descriptors struct {
	p             *Process
	sockets       map[uint64]Descriptor // by inode
	fresh, spared bool
	// restUntil is when the tables have rested for socketThrift times as long as they took to read.
	restUntil time.Time
}

// Descriptors returns a reader of the process's descriptors.
func (p *Process) Descriptors() *Descriptors { return &Descriptors{p: p} }

// Refresh lets Describe read the kernel's tables of sockets once more. It does so only
// for a socket that it has not met, or that was connecting.
func (d *Descriptors) Refresh() { d.fresh, d.spared = false, false }

// Spare takes back a Refresh that comes too soon. The kernel walks all the host's sockets to give a table.
func (d *Descriptors) Spare() {
	d.spared = time.Now().Before(d.restUntil)
	d.fresh = d.fresh || d.spared
}

// Spared reports whether Spare did so, and new sockets are therefore described as having no ends.
func (d *Descriptors) Spared() bool { return d.spared }

// Describe reports false for a descriptor that is not open.
func (d *Descriptors) Describe(fd int) (Descriptor, bool) {
	target, err := os.Readlink(d.p.path("fd/" + strconv.Itoa(fd)))
	if err != nil {
		return Descriptor{}, false
	}
	var inode uint64
	if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err != nil {
		return Descriptor{Path: target}, true
	}
	if socket, known := d.sockets[inode]; !d.fresh && (!known || socket.Connecting) {
		d.readSockets()
	}
	return d.sockets[inode], true
}

// readSockets reads the tables of the process's network namespace. Java's IPv4
// sockets are in those for IPv6.
func (d *Descriptors) readSockets() {
	d.sockets, d.fresh = map[uint64]Descriptor{}, true
	start := time.Now()
	defer func() { d.restUntil = start.Add(min(socketThrift*time.Since(start), maxSocketRest)) }()
	fs, err := procfs.NewFS(d.p.path(""))
	if err != nil {
		return
	}
	// A table that the kernel lacks has no sockets.
	tcp, _ := fs.NetTCP()   //nolint:staticcheck // Netlink, which replaces it, would have to enter the namespace.
	tcp6, _ := fs.NetTCP6() //nolint:staticcheck // As above.
	udp, _ := fs.NetUDP()
	udp6, _ := fs.NetUDP6()
	for _, table := range []procfs.NetTCP{tcp, tcp6, procfs.NetTCP(udp), procfs.NetTCP(udp6)} {
		for _, s := range table {
			d.sockets[s.Inode] = Descriptor{
				Local: endpoint(s.LocalAddr, s.LocalPort), Peer: endpoint(s.RemAddr, s.RemPort),
				Listening: s.St == unix.BPF_TCP_LISTEN, Connecting: s.St == unix.BPF_TCP_SYN_SENT,
			}
		}
	}
}

func endpoint(ip net.IP, port uint64) string {
	if port == 0 {
		return ""
	}
	return net.JoinHostPort(ip.String(), strconv.FormatUint(port, 10))
}
