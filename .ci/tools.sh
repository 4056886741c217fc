# Installs the tools that some tests need beyond Go, git and make. Sourced by .ci/run, as root on Debian.

# debian PROGRAM=PACKAGE... installs the package of each program that is missing.
debian() {
	local missing=() pair
	for pair in "$@"; do
		command -v "${pair%%=*}" >/dev/null || missing+=("${pair#*=}")
	done
	if ((${#missing[@]})); then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
	fi
}

debian gcc=gcc git-lfs=git-lfs ssh-keygen=openssh-client python3=python3 npm=npm chromium=chromium pg_ctlcluster=postgresql

npm ci --prefix tools/agents --ignore-scripts --no-audit --no-fund

# The tools of the Python and JavaScript gates. Their tests put these folders first on PATH.
script_tools=${XDG_CACHE_HOME:-$HOME/.cache}/dualring-ci
python_tools="python=3.12.14 pip=26.2.1 setuptools=84.0.0 hatchling=1.32.4 uv=0.12.21 poetry=2.5.1 bun=1.3.11 pytest=9.1.1 pytest-cov=7.1.0
	pytest-xdist=3.8.0 coverage=7.16.2 ruff=0.16.9 black=26.5.1 isort=8.0.1 flake8=7.3.0 pylint=4.0.7 mypy=1.20.0"
if [[ $(cat "$script_tools/python/pins" 2>/dev/null) != "$python_tools" ]]; then
	micromamba create -y -q -p "$script_tools/python" -c conda-forge $python_tools
	echo "$python_tools" >"$script_tools/python/pins"
fi
if ! cmp -s tools/javascript/package-lock.json "$script_tools/javascript/node_modules/.pins"; then
	mkdir -p "$script_tools/javascript"
	cp tools/javascript/package*.json "$script_tools/javascript"
	npm ci --prefix "$script_tools/javascript" --ignore-scripts --no-audit --no-fund
	cp tools/javascript/package-lock.json "$script_tools/javascript/node_modules/.pins"
fi
