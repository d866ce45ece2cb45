"""Whether the dates of posts are read rightly in each theme of a real WordPress.

    apt-get install wordpress 'wordpress-theme-*' mariadb-server php-cli php-mysql
    python bench/wordpress_dates.py

It runs a copy of Debian's WordPress with a database of its own, and blocks its outside requests.
"""

import getpass
import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from urllib.request import urlopen

from sitelens.core.pipeline.page import extract_page

DAYS = [str(date(2019, 1, 7) + timedelta(days=53 * number)) for number in range(30)]
CONFIG = """<?php
define('DB_NAME', 'test'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . dirname(__DIR__) . '/socket');
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
# Each post has a later comment, whose date must not be taken for the post's.
PUBLISH = """
define('WP_INSTALLING', true); define('WP_SITEURL', $argv[1]);
function wp_new_blog_notification() {}
require 'wp-load.php'; require 'wp-admin/includes/upgrade.php';
wp_install('Field notes', 'editor', 'editor@example.com', false);
foreach (json_decode($argv[2]) as $n => $day) {
    $id = wp_insert_post(['import_id' => 100 + $n, 'post_title' => "The wall, part $n",
        'post_content' => str_repeat('<p>We put the wall back up, one stone at a time.</p>', 30),
        'post_status' => 'publish', 'post_date' => "$day 12:00:00"]);
    wp_insert_comment(['comment_post_ID' => $id, 'comment_content' => 'Well done.']);
}
"""
SWITCH = "require 'wp-load.php'; switch_theme($argv[1]);"


@contextmanager
def running(*command: str, address: str | tuple[str, int]) -> Iterator[None]:
    family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket(family) as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


def date_at(url: str) -> str | None:
    with urlopen(url) as reply:
        return extract_page(url, reply.read(), reply.headers["Content-Type"], thorough=True).date


def measure(folder: Path) -> None:
    site = shutil.copytree("/usr/share/wordpress", folder / "site", ignore=lambda *_: {".htaccess"})
    (site / "wp-config.php").write_text(CONFIG, encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    url, database = f"http://{host}:{port}", str(folder / "socket")
    options = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
    subprocess.run(["mariadb-install-db", *options], check=True, capture_output=True)
    options += ["--skip-networking", "--skip-grant-tables", f"--socket={database}"]
    with (
        running("mariadbd", *options, address=database),
        running("php", "-S", f"{host}:{port}", "-t", str(site), address=(host, port)),
    ):
        subprocess.run(["php", "-r", PUBLISH, url, json.dumps(DAYS)], cwd=site, check=True)
        for style in sorted(site.glob("wp-content/themes/*/style.css")):
            subprocess.run(["php", "-r", SWITCH, style.parent.name], cwd=site, check=True)
            right = sum(date_at(f"{url}/?p={100 + n}") == day for n, day in enumerate(DAYS))
            print(f"{style.parent.name}: {right} of {len(DAYS)} dates are right")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
