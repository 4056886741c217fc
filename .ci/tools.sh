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

debian gcc=gcc git-lfs=git-lfs ssh-keygen=openssh-client python3=python3 npm=npm chromium=chromium tmux=tmux curl=curl pg_ctlcluster=postgresql cmake=cmake rake=rake

# The agent CLIs, at the exact versions of their package.json.
export DUALRING_TEST_AGENTS=${XDG_CACHE_HOME:-$HOME/.cache}/dualring-ci/agents
mkdir -p "$DUALRING_TEST_AGENTS"
cp tools/agents/package.json "$DUALRING_TEST_AGENTS"
npm install --prefix "$DUALRING_TEST_AGENTS" --ignore-scripts --no-audit --no-fund

# The tools of the Python and JavaScript gates. Their tests put these folders first on PATH.
script_tools=${XDG_CACHE_HOME:-$HOME/.cache}/dualring-ci
python_tools="python=3.12.14 pip=26.2.1 setuptools=84.0.0 hatchling=1.32.4 uv=0.12.21 poetry=2.5.1 bun=1.3.11 pytest=9.1.1 pytest-cov=7.1.0
	pytest-xdist=3.8.0 coverage=7.16.2 ruff=0.16.9 black=26.5.1 isort=8.0.1 flake8=7.3.0 pylint=4.0.7 mypy=1.20.0"
if [[ $(cat "$script_tools/python/pins" 2>/dev/null) != "$python_tools" ]]; then
	micromamba create -y -q -p "$script_tools/python" -c conda-forge $python_tools
	echo "$python_tools" >"$script_tools/python/pins"
fi
for set in javascript javascript-runners; do
	if ! cmp -s "tools/$set/package-lock.json" "$script_tools/$set/node_modules/.pins"; then
		mkdir -p "$script_tools/$set"
		cp "tools/$set"/package*.json "$script_tools/$set"
		npm ci --prefix "$script_tools/$set" --ignore-scripts --no-audit --no-fund
		cp "tools/$set/package-lock.json" "$script_tools/$set/node_modules/.pins"
	fi
done

task_runners="tox=4.50.3 just=1.48.1"
if [[ $(cat "$script_tools/runners/pins" 2>/dev/null) != "$task_runners" ]]; then
	micromamba create -y -q -p "$script_tools/runners" -c conda-forge $task_runners
	echo "$task_runners" >"$script_tools/runners/pins"
fi

if [[ ! -d $script_tools/django/django-5.2.20.dist-info ]]; then
	"$script_tools/python/bin/pip" install -q --upgrade --target "$script_tools/django" django==5.2.20
fi
if [[ ! -x $script_tools/golangci-lint-1/bin/golangci-lint ]]; then
	micromamba create -y -q --no-deps -p "$script_tools/golangci-lint-1" -c conda-forge golangci-lint=1.64.8
fi

# The tools of the Rust and Java gates, and the scanners. Rust itself is expected. Only their own tests have scanners/bin on PATH.
debian mvn=maven javac=default-jdk-headless checkstyle=checkstyle
java_libraries=(libsurefire-java junit4 libmaven-compiler-plugin-java libmaven-resources-plugin-java)
if ! dpkg -s "${java_libraries[@]}" >/dev/null 2>&1; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${java_libraries[@]}" >/dev/null
fi
scanners=${XDG_CACHE_HOME:-$HOME/.cache}/dualring-ci/scanners
scanner_conda="vale=3.13.1 trivy=0.70.0 checkov=3.2.489 cargo-llvm-cov=0.8.5 cargo-audit=0.22.1 llvm-tools=22 google-java-format=1.35.0 gradle=9.3.1"
scanner_go="github.com/zricethezav/gitleaks/v8@v8.30.1 github.com/oasdiff/oasdiff@v1.39.0 golang.org/x/vuln/cmd/govulncheck@v1.10.0
	github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0"
scanner_npm="@stoplight/spectral-cli@6.16.3 impeccable@4.8.0"
if [[ $(cat "$scanners/pins" 2>/dev/null) != "$scanner_conda $scanner_go $scanner_npm" ]]; then
	rm -rf "$scanners"
	mkdir -p "$scanners/bin"
	micromamba create -y -q -p "$scanners/conda" -c conda-forge $scanner_conda
	npm install --prefix "$scanners/npm" --ignore-scripts --no-audit --no-fund $scanner_npm
	for module in $scanner_go; do CGO_ENABLED=0 GOBIN=$scanners/go go install "$module"; done
	ln -s "$scanners"/conda/bin/{vale,trivy,checkov,cargo-llvm-cov,cargo-audit,gradle} "$scanners"/npm/node_modules/.bin/{spectral,impeccable} \
		"$scanners"/go/{gitleaks,oasdiff,golangci-lint} "$scanners/bin"
	printf '#!/bin/sh\nexec "%s/bin/java" -jar "%s/libexec/google-java-format/google-java-format.jar" "$@"\n' "$scanners/conda"{,} >"$scanners/bin/google-java-format"
	chmod +x "$scanners/bin/google-java-format"
	echo "$scanner_conda $scanner_go $scanner_npm" >"$scanners/pins"
fi
