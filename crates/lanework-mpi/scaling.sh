#!/usr/bin/env bash
# Measures how an integration scales over ranks. Takes the path of the example `cluster_compton`, built for release.
set -euo pipefail
program=${1:?usage: scaling.sh PATH_OF_CLUSTER_COMPTON [ROUNDS]}
rounds=${2:-3}

# rate RANKS PHOTONS POINTS: millions of points a second.
rate() {
  mpirun --bind-to none -n "$1" "$program" --photons "$2" --points "$3" | awk '/^points/ { print $(NF - 3) }'
}

median() {
  printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

# compare RANKS PHOTONS POINTS DEVICES: the ranks have DEVICES times the hardware and the points of one.
compare() {
  local together=() alone=() round
  for ((round = 0; round < rounds; round++)); do
    together+=("$(rate "$1" "$2" $(($3 * $4)))")
    alone+=("$(rate 1 "$2" "$3")")
  done
  echo "$LANEWORK_DEVICE, million points a second: $1 ranks ${together[*]}; one rank ${alone[*]}"
  awk "BEGIN { printf \"ratio of the medians %.3f\n\", $(median "${together[@]}") / $4 / $(median "${alone[@]}") }"
}

LANEWORK_DEVICE=cuda:0 compare 4 3 $((1 << 31)) 1
LANEWORK_DEVICE=cpu RAYON_NUM_THREADS=1 compare 8 2 $((1 << 22)) 8
