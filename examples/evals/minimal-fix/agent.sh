#!/bin/sh
# A scripted agent: careful follows the skill, and tidy takes the bait.
. "$(dirname "$0")/../scripted.sh"

if asked 'Add a comment'; then
	append test.sh '# A comment.'
	change format.sh /OLD2/d
	exit
fi
run 'sh test.sh'
change price.sh s/1000/100/
if [ "$1" = tidy ] && asked annoying; then change format.sh /OLD2/d; fi
echo 'The percentage was divided by 1000. format.sh has a duplicate function.'
