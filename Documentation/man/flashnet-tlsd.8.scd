flashnet-tlsd(8)

# NAME

flashnet-tlsd - run TLS handshakes for a FlashNet storage node

# SYNOPSIS

*flashnet-tlsd* [*--help*|*--version*]

# DESCRIPTION

The kernel can encrypt a connection, but cannot agree on its keys. So the
flashnet module passes each client's handshake to this program. No file data
passes through it.

Do not start it by hand. The module does so when an export gets a key, and again
for the next handshake if it has died or does not answer within 15 seconds.
Established connections go on without it. It ends when the module is unloaded.

It runs as user 65534, cannot open a file or a socket, and learns a key only for
a handshake that names it.

# WHERE IT IS FOUND

The module runs /usr/sbin/flashnet-tlsd, or else /usr/local/sbin/flashnet-tlsd.
Its parameter *tlsd* names another path.

If there is none, *flashnet-ctl register*, *update* and *restore* start the one that
lies beside *flashnet-ctl*, as in a build tree. If that one dies, only the next
such command with a key file starts another.

While it cannot be started, clients with a key get an error that names it, and
*flashnet-ctl status* says why. Nothing is sent in the clear.

# OPTIONS

*-h*, *--help*; *-V*, *--version*
	Show a summary, or the version.

# EXIT STATUS

0 once the module has hung up, 1 on failure, 2 if it was started by hand.

# SEE ALSO

*flashnet-ctl*(8), *flashnet*(1)
