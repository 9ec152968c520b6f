#!/usr/bin/env bash
# Starts a small real judge on the CPU, behind llama-server and Ollama. Needs micromamba.
#
#   examples/local_judge.sh start [135M|360M|1.7B]
#   examples/local_judge.sh stop
#
# Programs and models go to LOCAL_JUDGE_DIR, and are fetched once.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
dir=${LOCAL_JUDGE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/judge-harness-local-judge}
size=${2:-360M}
llama=127.0.0.1:${LLAMA_PORT:-18180}
ollama=127.0.0.1:${OLLAMA_PORT:-18134}

stop() {
  for name in llama ollama; do
    pid=$(cat "$dir/$name.pid" 2>/dev/null) || continue
    # The number may have passed to another program since.
    if ps -p "$pid" -o args= | grep -qF "$dir/$name/"; then
      kill "$pid"
      for _ in $(seq 20); do kill -0 "$pid" 2>/dev/null && sleep 0.5; done
    fi
    rm "$dir/$name.pid"
  done
}

fetch() {
  [ -x "$dir/llama/bin/llama-server" ] || micromamba create -qy -p "$dir/llama" -c conda-forge 'llama.cpp=9222=cpu*'
  [ -x "$dir/ollama/bin/ollama" ] || micromamba create -qy -p "$dir/ollama" -c conda-forge 'ollama=0.24.0=cpu*'
  [ -f "$dir/$size.gguf" ] && return
  python3 -m venv "$dir/tools"
  "$dir/tools/bin/pip" install -q huggingface_hub gguf
  # huggingface_hub raises OverflowError on a very large HF_HUB_ETAG_TIMEOUT.
  if [ "${HF_HUB_ETAG_TIMEOUT:-0}" -gt 3600 ]; then export HF_HUB_ETAG_TIMEOUT=3600; fi
  "$dir/tools/bin/hf" download "HuggingFaceTB/SmolLM2-$size-Instruct" --local-dir "$dir/$size" \
    --include '*.json' --include merges.txt --include model.safetensors >/dev/null
  "$dir/tools/bin/python" "$here/to_gguf.py" "$dir/$size" "$dir/$size.part"
  mv "$dir/$size.part" "$dir/$size.gguf"
}

await() {
  for _ in $(seq 240); do
    curl -sf --noproxy '*' "$1" >/dev/null && return
    sleep 0.5
  done
  echo "no answer from $1: see the logs in $dir" >&2
  return 1
}

start() {
  mkdir -p "$dir"
  stop
  fetch
  "$dir/llama/bin/llama-server" -m "$dir/$size.gguf" --alias judge --host "${llama%:*}" --port "${llama#*:}" \
    -c 2048 -np 1 --offline >"$dir/llama.log" 2>&1 &
  echo $! >"$dir/llama.pid"
  # Without OLLAMA_NO_CLOUD, Ollama calls home.
  export HOME=$dir OLLAMA_NO_CLOUD=1 OLLAMA_HOST=$ollama
  "$dir/ollama/bin/ollama" serve >"$dir/ollama.log" 2>&1 &
  echo $! >"$dir/ollama.pid"
  await "http://$llama/health"
  await "http://$ollama/api/version"
  # A small context keeps the test of over-long prompts quick. Raise it for longer items.
  printf 'FROM %s\nPARAMETER num_ctx 512\n' "$dir/$size.gguf" >"$dir/Modelfile"
  "$dir/ollama/bin/ollama" create judge -f "$dir/Modelfile" >>"$dir/ollama.log" 2>&1
  echo "--judge llamacpp:judge --base-url http://$llama"
  echo "--judge ollama:judge --base-url http://$ollama"
}

case ${1:-} in
  start) start ;;
  stop) stop ;;
  *) sed -n '2,7s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
