"""Whole programs, a blank line apart. Standard modules are imported for them, and `# step` starts a new step."""

EXACT = r"""
box, out, ready = [], [], threading.Event()
def work():
    ready.wait()
    out.append(box[0])
thread = threading.Thread(target=work)
thread.start()
box.append("echo a")
ready.set()
thread.join()
os.system(out[0])

box, out, ready = ["echo old"], [], threading.Event()
thread = threading.Thread(target=lambda: (ready.wait(), out.append(box[0])))
(thread.start(), box.insert(0, "echo new"), ready.set(), thread.join(), os.system(out[0]))

word = "echo old"
async def read():
    return word
async def main():
    global word
    task = asyncio.create_task(read())
    word = "echo new"
    os.system(await task)
asyncio.run(main())

from concurrent.futures import ThreadPoolExecutor
ready, settings = threading.Event(), {"command": "echo old"}
def read():
    ready.wait()
    return settings["command"]
with ThreadPoolExecutor() as pool:
    future = pool.submit(read)
    settings["command"] = "echo new"
    ready.set()
    os.system(future.result())

first, second, ready = [], [], threading.Event()
def consume():
    ready.wait()
    second.append(first[0] + " b")
def produce():
    first.append("echo a")
    ready.set()
consumer = threading.Thread(target=consume)
consumer.start()
threading.Thread(target=produce).start()
consumer.join()
os.system(second[0])

ready = threading.Event()
def work(word="old"):
    ready.wait()
    os.system("echo " + word)
thread = threading.Thread(target=work)
thread.start()
word = "new"
ready.set()
thread.join()

ready = threading.Event()
def work():
    ready.wait()
    late()
thread = threading.Thread(target=work)
thread.start()
def late():
    os.system("echo a")
ready.set()
thread.join()

from concurrent.futures import ThreadPoolExecutor
rows = []
def work(number):
    result = subprocess.run(["echo", str(number)])
    rows.append({"number": number, "status": result.returncode})
with ThreadPoolExecutor() as pool:
    for number in range(60):
        pool.submit(work, number)

statuses, lock = {}, threading.Lock()
def work(host):
    result = subprocess.run(["echo", host])
    with lock:
        statuses[host] = result.returncode
threads = [threading.Thread(target=work, args=(f"host{n}",)) for n in range(40)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

async def work(name, log):
    await asyncio.create_subprocess_exec("echo", name)
    log.append([name])
    return name
async def main():
    log = []
    subprocess.run(["echo", *await asyncio.gather(*[work(f"job{n}", log) for n in range(30)])])
asyncio.run(main())
"""

COVERED = r"""
word, seen = "echo old", []
logger = logging.Logger("a")
logger.addFilter(lambda record: seen.append(word))
word = "echo new"
logger.error("a")
os.system(seen[0])

words = ["echo old"]
async def read():
    return words[0]
async def main():
    both = asyncio.gather(read(), read())
    words[0] = "echo new"
    os.system((await both)[0])
loop = asyncio.new_event_loop()
loop.run_until_complete(loop.create_task(main()))

ready, out, workers = threading.Event(), [], []
for letter in ask():
    cell = ["echo old"]
    def work(cell=cell):
        ready.wait()
        out.append(cell[0])
    workers.append((threading.Thread(target=work), cell))
    workers[-1][0].start()
for worker, cell in workers:
    cell[0] = "echo new"
ready.set()
for worker, cell in workers:
    worker.join()
os.system(out[0])

argv = ["echo"]
with contextlib.ExitStack() as stack:
    stack.callback(lambda: argv.append(word))
    word = "a"
subprocess.run(argv)

class Worker(threading.Thread):
    def run(self):
        self.ready.wait()
        self.command = "echo " + self.word
worker = Worker()
worker.ready = threading.Event()
worker.start()
worker.word = "a"
worker.ready.set()
worker.join()
os.system(worker.command)
"""
