"""A launcher that parscope does not know, and that MPICH's programs run under: a server of PMI version 1.

Usage: pmi_launcher.py RANKS [NAME=VALUE...] COMMAND...
With such variables it stands in for another launcher. In their values, {rank} is replaced.
"""
import os
import socket
import subprocess
import sys
import threading


def serve(connection, store, barrier):
    for line in connection.makefile():
        asked = dict(word.split("=", 1) for word in line.split())
        if asked["cmd"] == "put":
            store[asked["key"]] = asked["value"]
        if asked["cmd"] == "barrier_in":
            barrier.wait()
        found = store.get(asked.get("key"))
        answer = {"init": "response_to_init pmi_version=1 pmi_subversion=1 rc=0",
                  "get_maxes": "maxes kvsname_max=256 keylen_max=64 vallen_max=1024",
                  "get_appnum": "appnum appnum=0",
                  "get_my_kvsname": "my_kvsname kvsname=only",
                  "put": "put_result rc=0",
                  "get": f"get_result rc=0 value={found}" if found else "get_result rc=-1 msg=absent",
                  "barrier_in": "barrier_out",
                  "finalize": "finalize_ack"}[asked["cmd"]]
        connection.sendall(f"cmd={answer}\n".encode())


def main(ranks, *words):
    ranks, words, variables = int(ranks), list(words), {}
    while "=" in words[0]:
        variables.update([words.pop(0).split("=", 1)])
    store, barrier = {"PMI_process_mapping": f"(vector,(0,1,{ranks}))"}, threading.Barrier(ranks)
    processes = []
    for rank in range(ranks):
        own, its = socket.socketpair()
        given = {"PMI_FD": str(its.fileno()), "PMI_RANK": "{rank}", "PMI_SIZE": str(ranks), **variables}
        environment = os.environ | {name: value.format(rank=rank) for name, value in given.items()}
        processes.append(subprocess.Popen(words, env=environment, pass_fds=[its.fileno()]))
        its.close()
        threading.Thread(target=serve, args=(own, store, barrier), daemon=True).start()
    return max(abs(process.wait()) for process in processes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
