"""Inter-process communication (IPC): what the processes of a session share.

`ring` passes messages through shared memory, and `links` lists a session's rings. `child` starts
and stops a process. `timing` and `priority` let a process wake on time, or give way to the others.
"""
