from parcel import _C, version


def main():
    print(_C.SUM, version.VERSION, version.CUDA)
