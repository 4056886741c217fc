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
