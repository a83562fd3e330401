# SPDX-License-Identifier: GPL-2.0-only
# Which CPUs have workers, and which worker gets a connection.

load ../workers

@test "each CPU that comes online gets a worker, unless it is isolated" {
	says '0:0 2:2 3:3 5:5' affinities
}

@test "a connection goes to its receive queue's CPU, then to that node, and then elsewhere" {
	receive_on 5
	hold_connections 8
	says '5 3 0 2 5 3 0 2' connection_cpus
	drop_connections

	receive_on 4
	hold_connections 2
	says '3 5' connection_cpus
	drop_connections
}

@test "connections leave a CPU that goes offline, without an error, and spread when it is back" {
	receive_on 0
	hold_connections 6
	start_loads
	set_online 0 2 3
	eventually says '0:4 5:4' connection_counts
	says '0:0 2:0,5 3:0,5 5:5' affinities
	await_lines 2 synced

	set_online 1 2 3
	eventually says '0:2 2:2 3:2 5:2' connection_counts
	says '0:0 2:2 3:3 5:5' affinities
	await_lines 2 synced
	node_says 'map(.id) | max - min == 7' connections
	stop_loads
	drop_connections
}
