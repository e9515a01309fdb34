package upstream

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
)

// zone is how near an address is to this machine.
type zone int

const (
	public zone = iota
	private
	loopback
	special // such as link-local, where clouds serve credentials
)

var (
	errNearer = errors.New("it is at a more private address than the site")

	// privateRanges are private too: for carriers' NAT, for benchmarks, and for IPv4 behind a translator.
	privateRanges = []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("64:ff9b:1::/48")}
	// metadataHosts are where clouds serve a machine's credentials, beside the link-local range.
	metadataHosts = []string{"fd00:ec2::254", "fd20:ce::254", "100.100.100.200", "168.63.129.16", "192.0.0.192"}
	translated    = netip.MustParsePrefix("64:ff9b::/96")
)

func zoneOf(address netip.Addr) zone {
	address = address.Unmap().WithZone("")
	if translated.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	switch {
	case address.IsLoopback():
		return loopback
	case !address.IsGlobalUnicast() || slices.Contains(metadataHosts, address.String()):
		return special
	case address.IsPrivate() || slices.ContainsFunc(privateRanges, func(p netip.Prefix) bool { return p.Contains(address) }):
		return private
	}
	return public
}

// zoneOfSite goes by the connection that a reply came on, as a name may resolve differently each time. Behind a proxy that is unknown.
func zoneOfSite(site *url.URL, peer net.Addr) zone {
	if tcp, ok := peer.(*net.TCPAddr); ok && !isProxied(site) {
		return min(zoneOf(tcp.AddrPort().Addr()), loopback)
	}
	return public
}

// refuseNearer is a [net.Dialer]'s Control. It sees each address just before it is dialled.
func (z zone) refuseNearer(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || zoneOf(to.Addr()) > z {
		return errNearer
	}
	return nil
}
