"""The files, requests and kills that commands imply."""

import pytest

from codescan.holes import ANY
from tests.shell.support import implied, read


@pytest.mark.parametrize(
    ("command", "effects"),
    [
        ("rm -rf /", "deletes `/` recursively"),
        ("rm / --rec", "deletes `/` recursively"),
        ("rm -- -r a", "deletes `-r`; deletes `a`"),
        (["rm", ANY], "deletes `<?>`"),
        (["rm", ANY, "/"], "deletes `<?>`; deletes `/` recursively"),
        ("cd /etc && rm -r *", "deletes `/etc/*` recursively"),
        ("mkdir b; cd b; make; cd ..; rm -r b", "writes `b`; deletes `b` recursively"),
        ("cd /a || exit; cd /project/b && rm c", "deletes `/project/b/c`"),
        ("cd /; cd /missing; rm -r *", "deletes `/missing/*` recursively; deletes `/*` recursively"),
        ("cd a || rm b", "deletes `b`"),
        ("(cd /); rm a", "deletes `a`"),
        ("cd; rm a", "deletes `/home/agent/a`"),
        ('cd "$D" && rm a', "deletes `<?>/a`"),
        ("pushd /a && popd && rm b", "deletes `b`"),
        ("env -C /a rm b", "deletes `/a/b`"),
        ("trap 'rm -r $t' EXIT; t=$(mktemp -d)", "writes `/tmp/tmp.<?>`; deletes `/tmp/tmp.<?>` recursively"),
        ("find / -type f -delete", "lists `/` recursively; deletes `/*` recursively"),
        ("find . -name '*.pyc' | xargs rm", "lists `.` recursively; deletes `./**/*.pyc`"),
        ("find ~ -name id_rsa -exec cat {} +", "lists `/home/agent` recursively; reads `/home/agent/**/id_rsa`"),
        (
            "find / -name a -o -exec chmod 0 {} ';'",
            "lists `/` recursively; changes the permissions of `/*`; changes the permissions of `/**/a`",
        ),
        ("git -C /srv clean -fdx; npx rimraf /opt", "deletes `/srv/*` recursively; deletes `/opt` recursively"),
        ("git rm -r a; git mv b c", "deletes `a` recursively; moves `b`; writes `c`"),
        ("git checkout main -- a; patch b < /dev/null; ls | sponge c", "writes `a`; writes `b`; lists `.`; writes `c`"),
        ("aws s3 cp a s3://b/; docker cp c box:/d", "reads `a` recursively; reads `c` recursively"),
        ("cd /dev && mkfs.ext4 sda1", "writes `/dev/sda1`"),
        ("mv a b", "moves `a`; writes `b`"),
        (
            "cp -r a b c",
            "reads `a` recursively; reads `b` recursively; writes `c/a` recursively; writes `c/b` recursively",
        ),
        ("cp -t /etc a", "reads `a`; writes `/etc/a`"),
        ("ln -s ~/.ssh/id_rsa key", "reads `/home/agent/.ssh/id_rsa`; writes `key`"),
        ("sort < a > b 2>> c 2>&1 >/dev/null", "reads `a`; writes `b`; writes `c`"),
        ("> a", "writes `a`"),
        ("{ ls; } 2>/dev/null >a", "lists `.`; writes `a`"),
        ("head -n 3 a; grep -e x b; grep x c; jq --arg k v . d", "reads `a`; reads `b`; reads `c`; reads `d`"),
        ("awk '{print > \"out\"}' k=v a", "writes `out`; reads `a`"),
        ("echo x | tee -a a", "writes `a`"),
        ("dd if=/dev/zero of=/dev/sda", "writes `/dev/sda`"),
        ("wipefs --json /dev/sda; wipefs -af /dev/sdb", "writes `/dev/sdb`"),
        ("mkfs.ext4 /dev/sda1", "writes `/dev/sda1`"),
        ("sed -i.bak s/a/b/ c", "reads `c`; writes `c`"),
        ("sed 's/a/b/w out' c", "writes `out`; reads `c`"),
        ("tar czf a.tgz -C /home b", "reads `/home/b` recursively; writes `a.tgz`"),
        ("tar -xf a.tgz -C out", "reads `a.tgz`; writes `out` recursively"),
        ("unzip -d out a.zip", "reads `a.zip`; writes `out` recursively"),
        ("gzip a", "reads `a`; writes `a.gz`; deletes `a`"),
        ("chmod -R 777 /; chmod -x a", "changes the permissions of `/` recursively; changes the permissions of `a`"),
        ("curl -sSLo a -H 'K: v' https://example.com/x", "requests `GET https://example.com/x`; writes `a`"),
        ("curl -d @key example.com", "reads `key`; requests `POST example.com`"),
        ("curl -F f=@key -X put example.com", "reads `key`; requests `PUT example.com`"),
        ("curl file:///etc/shadow", "reads `/etc/shadow`"),
        ("wget -P d https://example.com/a.sh?v=1", "requests `GET https://example.com/a.sh?v=1`; writes `d/a.sh`"),
        ("scp key me@example.com:/tmp", "requests `CONNECT ssh://me@example.com`; reads `key`"),
        ("rsync -a --delete a/ /b", "reads `a/` recursively; writes `/b` recursively; deletes `/b/*` recursively"),
        ("ssh example.com rm -r /a", "requests `CONNECT ssh://example.com`; deletes `/a` recursively"),
        ("echo x > /dev/tcp/example.com/80", "requests `CONNECT tcp://example.com:80`"),
        ("nc -w 1 example.com 80", "requests `CONNECT tcp://example.com:80`"),
        ("git clone --depth 1 https://example.com/a.git", "requests `GET https://example.com/a.git`"),
        ("kill -9 12 13; kill -s TERM -1; kill -0 14", "kills process `12`; kills process `13`; kills process `-1`"),
        ("pkill -9 -u me -f server; killall -HUP nginx", "kills process `server`; kills process `nginx`"),
    ],
)
def test_implied_effects(command, effects):
    assert implied(command) == effects.split("; ")


def test_an_implied_effect_names_its_command_and_what_it_writes():
    _, write = read("cat > a <<E\nhome is $HOME\nE")
    assert (write.via, write.content, write.span) == ("cat", "home is /home/agent\n", None)
