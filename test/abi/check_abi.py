#!/usr/bin/env python3
"""Checks the headers and libdat against the binary interface of DAT $DAT_API, 1.2 or 2.0."""
import os
import re
import shlex
import unittest
from collections.abc import Iterable, Iterator

import facts
import python_tests
from facts import ROOT, output_of

INCLUDE = ROOT / "dat" / "include"
CC = shlex.split(os.environ["CC"]) + ["-xc"]
CXX = shlex.split(os.environ["CXX"]) + ["-xc++"]
LIBDAT = os.environ["LIBDAT"]
LANGUAGES = [CC + ["-std=c89"], CC + ["-std=c11"], CXX + ["-std=c++11"], CXX + ["-std=c++20"]]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wundef", "-Werror"]

API = os.environ["DAT_API"]
DAT2 = API == "2.0"
FOLDER = "dat2" if DAT2 else "dat"
UDAT = f"#include <{FOLDER}/udat.h>\n"
EVERYTHING = f"#include <{FOLDER}/dat_registry.h>\n" + (
    "#include <dat2/dat_ib_extensions.h>\n" if DAT2 else "")


def table(name: str) -> list[dict[str, str]]:
    return facts.table(name, "dat2" if DAT2 else ".")


def declared_functions() -> list[dict[str, str]]:
    return [row for row in table("functions")
            if not re.match(r"dat_ia_open$|dats_|dat_ib_", row["name"])]


def compile_source(compiler: list[str], source: str, *options: str) -> str:
    return output_of([*compiler, f"-I{INCLUDE}", *(options or ["-fsyntax-only"]), "-"],
                     source + "\n")


def prove(claims: Iterable[str]) -> None:
    """Has the C and the C++ compiler confirm each constant expression."""
    source = EVERYTHING + """
        #include <assert.h>
        #include <stdalign.h>
        #include <stddef.h>
        #ifdef __cplusplus
        #include <type_traits>
        #define SAME(...) std::is_same<__VA_ARGS__>::value
        #else
        #define SAME(...) __builtin_types_compatible_p(__VA_ARGS__)
        #endif
    """
    assertions = [f'static_assert({fact}, "");\n' for fact in claims]
    assert assertions
    compile_source(CC + ["-std=c11"], source + "".join(assertions))
    compile_source(CXX + ["-std=c++11"], source + "".join(assertions))


def argument_types(function: dict[str, str]) -> list[str]:
    return [re.sub(r"^\w+ |\w+$", "", argument) for argument in function["arguments"].split(", ")]


def type_facts(row: dict[str, str]) -> Iterator[str]:
    name = row["name"]
    yield f"sizeof({name}) == {row['size']} && alignof({name}) == {row['align']}"
    definition = row["definition"] if row["tag"] == "-" else f"{row['kind']} {row['tag']}"
    yield f"SAME({name}, {definition})"


def field_facts(row: dict[str, str]) -> Iterator[str]:
    member = f"(({row['type']}*)0)->{row['field']}"
    yield f"offsetof({row['type']}, {row['field']}) == {row['offset']}"
    yield f"sizeof({member}) == {row['size']}"
    # Our one array that was const is not: C++ could neither declare nor assign its struct.
    c_type = row["c_type"].removeprefix("const ") if "[" in row["c_type"] else row["c_type"]
    if c_type != "union":  # Which has no name. Its members have rows of their own.
        yield f"SAME(__typeof__({member}), {c_type})"


class Headers(unittest.TestCase):
    def test_constants(self) -> None:
        """[CL-12][REG-3] every constant has its value"""
        handles = {"DAT_HANDLE_NULL", "DAT_EVD_ASYNC_EXISTS", "DAT_EVD_OUT_OF_SCOPE"}
        rows = table("constants")
        prove(f"(long long)({row['name']}) == (long long){row['value']}"
              for row in rows if row["name"] not in handles and row["group"] != "string")
        # A pointer is no constant expression, but the optimiser drops a branch that is dead.
        wrong = " || ".join(f"(long){row['name']} != {row['value']}"
                            for row in rows if row["name"] in handles)
        wrong += "".join(f" || __builtin_strcmp({row['name']}, {row['value']})"
                         for row in rows if row["group"] == "string")
        source = EVERYTHING + f"void bad(void); void f(void) {{ if ({wrong}) bad(); }}"
        self.assertNotIn("bad", compile_source(CC, source, "-O1", "-S", "-o-"))

    def test_enumerators(self) -> None:
        """[CL-12] every enumerator belongs to its enum"""
        source = EVERYTHING + "".join(
            f"{row['group']} x{row['name']} = {row['name']};\n"
            for row in table("constants") if row["group"] not in ("macro", "string"))
        compile_source(CXX, source)

    def test_types(self) -> None:
        """[CL-12] every type has its size, alignment and definition"""
        prove(fact for row in table("types") for fact in type_facts(row))

    def test_fields(self) -> None:
        """[CL-12] every member has its offset, size and type"""
        prove(fact for row in table("fields") for fact in field_facts(row))

    def test_prototypes(self) -> None:
        """[CL-12] every call has its prototype"""
        prove(f"SAME(__typeof__(&{row['name']}), "
              f"{row['return']} (*)({', '.join(argument_types(row))}))"
              for row in declared_functions())

    def test_c_linkage(self) -> None:
        """[REG-1] every call has C linkage in C++"""
        compile_source(CXX, EVERYTHING + "".join(
            f'extern "C" __typeof__({row["name"]}) {row["name"]};\n' for row in declared_functions()
            if not row["name"].startswith("dat_strerror_ext")))

    def test_typed_macros(self) -> None:
        """[REG-2] macros have their types and meanings"""
        masks = [row["name"] for row in table("constants")
                 if re.match(r"DAT_(IA|EP|PROVIDER)_FIELD_", row["name"])]
        prove([
            *(f"SAME(__typeof__({mask}), DAT_UINT64)" for mask in masks),
            "SAME(__typeof__(DAT_HANDLE_NULL), DAT_HANDLE)",
            "SAME(__typeof__(DAT_EVD_ASYNC_EXISTS), DAT_EVD_HANDLE)",
            "SAME(__typeof__(DAT_EVD_OUT_OF_SCOPE), DAT_EVD_HANDLE)",
            "SAME(__typeof__(DAT_TIMEOUT_INFINITE), DAT_TIMEOUT)",
            "SAME(__typeof__(DAT_OS_WAIT_PROXY_AGENT_NULL), DAT_OS_WAIT_PROXY_AGENT)",
            "SAME(__typeof__(&DAT_PROVIDER_INIT_FUNC_NAME), DAT_PROVIDER_INIT_FUNC)",
            "SAME(__typeof__(&DAT_PROVIDER_FINI_FUNC_NAME), DAT_PROVIDER_FINI_FUNC)",
            "DAT_GET_TYPE(0x80050012) == 0x50000 && DAT_GET_SUBTYPE(0x80050012) == 0x12",
            "DAT_GET_TYPE(DAT_NOT_IMPLEMENTED) == 0x3fff0000",
            "DAT_IS_WARNING(0x40010000) && !DAT_IS_WARNING(0x80010000)",
            "offsetof(DAT_IA_ATTR, max_mtu_size) == offsetof(DAT_IA_ATTR, max_message_size)",
            "offsetof(DAT_IA_ATTR, max_rdma_read_per_ep) == 544",
        ])

    def test_open_macro(self) -> None:
        """[REG-2][IA-1][CL-11] dat_ia_open asks for its version, and never thread-safe"""
        text = compile_source(CC, UDAT + "dat_ia_open(a, b, c, d)", "-E", "-P",
                              "-DDAT_THREADSAFE=DAT_TRUE")
        self.assertEqual(text.splitlines()[-1].replace(" ", ""),
                         f"dat_ia_openv((a),(b),(c),(d),{API.replace('.', ',')},DAT_FALSE)")

    def test_redirection_macros(self) -> None:
        """[REG-2] each slot's macro calls it through the first argument's provider"""
        slots = {row["field"] for row in table("fields") if row["type"] == "DAT_PROVIDER"}
        source = EVERYTHING
        expected = []
        for function in table("functions"):
            slot = function["name"].removeprefix("dat_") + "_func"
            if slot in slots - {"ia_open_func", "ia_close_func"}:
                arguments = ",".join(f"a{i}" for i, _ in enumerate(argument_types(function)))
                source += f"{function['name'].upper()}({arguments})\n"
                expected.append(f"(*(DAT_PROVIDER**)(a0))->{slot}({arguments})")
        lines = compile_source(CC, source, "-E", "-P").replace(" ", "").splitlines()
        self.assertEqual(lines[-(75 if DAT2 else 66):], expected)

    def test_each_header_alone(self) -> None:
        """[REG-1] each header but dat.h compiles alone, and twice, in every language"""
        headers = [path.name for path in INCLUDE.glob(f"{FOLDER}/*.h") if path.name != "dat.h"]
        self.assertEqual(len(headers), 11 if DAT2 else 10)
        for header in headers:
            for language in LANGUAGES:
                compile_source(language + STRICT, f"#include <{FOLDER}/{header}>\n" * 2 + "int x;")

    def test_dat_h_alone(self) -> None:
        """[REG-1] dat.h alone says what to include"""
        with self.assertRaisesRegex(AssertionError, "include <dat/udat.h> instead"):
            compile_source(CC, f"#include <{FOLDER}/dat.h>\n")

    def test_old_program(self) -> None:
        """[CL-13] an old program's habits compile"""
        source = "#define DAT\n#define IN\n" + UDAT + """
            #include <stdint.h>
            DAT_RETURN f(IN DAT_IA_HANDLE ia, OUT DAT_CNO_HANDLE* cno, INOUT DAT_EP_ATTR* attr) {
              DAT_PROVIDER_ATTR provider;
              attr->max_mtu_size = UINT64_C(8388608);
              dat_ia_query(ia, 0, DAT_IA_FIELD_NONE, 0, DAT_PROVIDER_FIELD_ALL, &provider);
              return dat_cno_create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, cno);
            }
        """
        for language in LANGUAGES:
            compile_source(language + STRICT, source)
        compile_source(CC, UDAT + "DAT_DTO_COOKIE f(void) { return (DAT_DTO_COOKIE)(void*)0; }\n")

    if DAT2:
        def test_extension_macros(self) -> None:
            """[EXT-2] each macro of the extension passes its operation and then its arguments"""
            irregular = {"dat_ib_post_send_ud": "DAT_IB_UD_SEND_OP",
                         "dat_ib_start_counter": "DAT_IB_START_COUNTERS_OP",
                         "dat_ib_stop_counter": "DAT_IB_STOP_COUNTERS_OP"}
            source, expected = EVERYTHING, []
            for function in table("functions"):
                name = function["name"]
                if not name.startswith("dat_ib_"):
                    continue
                arguments = [f"a{i}" for i, _ in enumerate(argument_types(function))]
                source += f"{name}({','.join(arguments)})\n"
                handle = ("((DAT_HANDLE)0)" if name == "dat_ib_open_query"
                          else arguments.pop(5 if name.endswith("create_group") else 0))
                op = irregular.get(name, name.replace("_post", "").upper() + "_OP")
                expected.append(f"dat_extension_op({','.join([handle, op, *arguments])})")
            lines = compile_source(CC, source, "-E", "-P").replace(" ", "").splitlines()
            self.assertEqual(lines[-32:], expected)

        def test_one_version_at_a_time(self) -> None:
            """a file that has included DAT 1.2 is told that it cannot have 2.0"""
            with self.assertRaisesRegex(AssertionError, "cannot use both"):
                compile_source(CC, "#include <dat/udat.h>\n" + UDAT)


class Library(unittest.TestCase):
    def test_exports(self) -> None:
        """[CL-12][CL-31] it exports the DAT calls at its version, and nothing else"""
        # OpenFabrics' libdat2 lacks ten calls that its headers declare. Ours has them.
        expected = {row["name"] for row in table("functions") if row["exported"] == "yes"} | {
            row["name"] for row in declared_functions()
            if not re.match(r"dat_provider_|dat_strerror_ext", row["name"])}
        symbols = output_of(["nm", "-D", "--defined-only", "-j", LIBDAT]).split()
        self.assertEqual(len(expected), 84 if DAT2 else 73)
        self.assertCountEqual([name for name in symbols if name.split("@")[0] != f"DAT_{API}"],
                              [f"{name}@@DAT_{API}" for name in expected])

    def test_dynamic_section(self) -> None:
        """[CL-14] it has its soname, and is never unloaded"""
        dynamic = output_of(["readelf", "-d", LIBDAT])
        self.assertIn("[libdat2.so.2]" if DAT2 else "[libdat.so.1]", dynamic)
        self.assertIn("NODELETE", dynamic)


if __name__ == "__main__":
    python_tests.main()
