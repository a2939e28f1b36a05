"""Write sessions in the formats that analyses read: CSV, Parquet, MATLAB's and BIDS.

`job` runs an export, and `formats` lists the module that writes each format. Each of those is given
a `Pool`, the sessions to export, which yields the `Tables` of one session at a time. `anonymous`
can first strip a pool of whatever could identify a participant.
"""
