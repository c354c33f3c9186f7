"""Loads a profile with Hatchet and prints what it understood, one JSON object a call path."""

import json
import sys

import hatchet  # type: ignore[import-untyped]


def main() -> None:
    profile = hatchet.GraphFrame.from_timemory(sys.argv[1])
    for _, row in profile.dataframe.reset_index().iterrows():
        path = [node.frame["name"] for node in row["node"].path()]
        columns = json.loads(row.drop("node").to_json())
        print(json.dumps({"path": path, "columns": columns}))


if __name__ == "__main__":
    main()
